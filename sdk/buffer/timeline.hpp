// Keeps a recording's ticks tied to CLOCK_MONOTONIC.
//
// A thread stamps events as offsets from a reading that is at most 100 ms old, and calls read() for a new one. So
// anchors are taken while events arrive, with or without a writer thread. A thread also calls read() when it finds that
// the counter disagrees with the OS's clock (sdk/buffer/time_base.hpp). A tick is the counter plus an offset, which
// changes to cancel the jump of a suspend. After any other jump the counter has *failed*, and ticks are derived from
// the OS's clock.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/buffer/buffer.hpp"
#include "platform/clock.hpp"
#include "platform/sync.hpp"
#include "sdk/buffer/time_base.hpp"
#include "sdk/settings/settings.hpp"

namespace tacho {

// The clocks that a TickTimeline reads. Tests substitute their own.
class TimeSource {
 public:
  struct Sample {
    std::uint64_t raw;
    Nanos time;
    Nanos wall;
  };
  [[nodiscard]] virtual Sample sample() const = 0;
  [[nodiscard]] virtual bool uses_counter() const = 0;

 protected:
  ~TimeSource() = default;
};

class MachineClock final : public TimeSource {
 public:
  explicit MachineClock(Settings::Clock wanted);

  [[nodiscard]] bool uses_counter() const override { return counter_; }
  [[nodiscard]] std::string_view why_no_counter() const { return why_no_counter_; }  // empty if none was wanted
  [[nodiscard]] Sample sample() const override;

  // Measures the counter's resolution: it advances in multiples of this many ticks.
  [[nodiscard]] std::uint32_t measure_step() const;

 private:
  [[nodiscard]] std::uint64_t read() const {
    return counter_ ? read_counter() : static_cast<std::uint64_t>(monotonic_now());
  }

  std::string_view why_no_counter_;
  bool counter_ = false;
};

class TickTimeline {
 public:
  explicit TickTimeline(const TimeSource& source) : source_(source) {}

  // Takes the first anchor.
  void start(const Buffer& buffer);

  // Call both with signals blocked. `agreement` is the calling thread's TimeBase::last_agreement().
  TimeReading read(const Anchor& agreement = {});
  void anchor(Nanos unless_within = 0);

  [[nodiscard]] bool counter_has_failed() const { return state_.load().failed != 0; }

 private:
  struct State {
    Anchor last;
    Anchor reference;       // the rate is measured from here
    Anchor next_reference;  // replaces `reference` once it is a second old
    std::uint64_t offset;
    std::uint64_t failed;  // 1 or 0
    Rate failed_rate;      // at which the counter ran before it failed

    [[nodiscard]] Rate rate() const;
  };
  enum class Jump { none, suspend, fault };

  [[nodiscard]] TimeSource::Sample sample_in(const State& state) const;
  [[nodiscard]] static Jump find_jump(const State& state, const TimeSource::Sample& sample, const Anchor& agreement);
  void add_anchor(const Anchor& agreement);

  const TimeSource& source_;
  Buffer buffer_;
  Nanos started_ = 0;
  Mutex anchoring_;  // takes no other lock
  Versioned<State> state_{};
};

}  // namespace tacho
