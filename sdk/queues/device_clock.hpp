// Turns the ticks of a device's clock into the trace's time.
//
// With calibrations, a tick is interpolated between the two around it. Without any, the clock's offset is inferred from
// two facts: no span begins before it was submitted, and none ends after its times were read.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "formats/time.hpp"

namespace tacho {

class DeviceClock {
 public:
  void reset(double nanos_per_tick, std::uint32_t valid_bits);
  void calibrate(std::uint64_t tick, Nanos before, Nanos after);

  // When a span ran that was submitted no sooner than `submitted`. Nothing if its ticks cannot be true, or if the clock
  // may have wrapped around since. `now` may be 0 unless needs_times().
  std::optional<TimeRange> place(std::uint64_t begin, std::uint64_t end, Nanos submitted, Nanos now);

  [[nodiscard]] bool is_calibrated() const { return count_ > 0; }
  // Whether place() depends on exact times of submission and on the present time.
  [[nodiscard]] bool needs_times() const { return !is_calibrated() || wraps_soon_; }
  // How far the last span that was placed may be from its true time.
  [[nodiscard]] Nanos error() const { return error_; }
  // It changes whenever the clock is found to have jumped.
  [[nodiscard]] std::uint32_t generation() const { return generation_; }

 private:
  // `tick` counts from origin_, and does not wrap.
  struct Point {
    std::int64_t tick = 0;
    Nanos time = 0;
    Nanos error = 0;
  };

  static constexpr std::size_t kPoints = 128;

  void restart();
  [[nodiscard]] const Point& newest(std::size_t older = 0) const { return points_[(count_ - 1 - older) % kPoints]; }
  [[nodiscard]] std::int64_t unwrap(std::uint64_t tick, std::int64_t near) const;
  [[nodiscard]] std::int64_t unwrap_past(std::uint64_t tick, const Point& known, Nanos now) const;
  [[nodiscard]] std::int64_t tick_at(const Point& known, Nanos time) const;
  [[nodiscard]] Nanos extrapolate(const Point& known, std::int64_t tick) const;
  [[nodiscard]] Nanos interpolate(std::int64_t tick) const;
  void measure_rate();
  void infer_offset(Point submitted, Point read);

  double nominal_rate_ = 1;  // nanoseconds a tick
  double rate_ = 1;
  bool is_rate_measured_ = false;
  std::uint64_t mask_ = UINT64_MAX;
  bool wraps_soon_ = false;
  std::uint32_t generation_ = 0;
  std::uint64_t origin_ = 0;
  Nanos error_ = 0;

  std::array<Point, kPoints> points_{};  // a ring of calibrations
  std::size_t count_ = 0;

  struct Inference {
    Point earliest;  // the tick was at this time or later
    Point latest;    // and this one at this time or sooner
    Point applied;
    std::int64_t busy_until = 0;  // the last end of any span
    Nanos last_idle = 0;          // when a span was last read that began on an idle queue
  };
  std::optional<Inference> inference_;
};

}  // namespace tacho
