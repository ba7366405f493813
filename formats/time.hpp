// Nanoseconds and ticks of the CPU's counter, and the conversion between them.
#pragma once

#include <cstdint>
#include <limits>

#include "platform/wide_arithmetic.hpp"

namespace tacho {

// A time on CLOCK_MONOTONIC, or a duration.
using Nanos = std::int64_t;

// A reading of the counter that stamps events, with the counter's jumps taken out.
enum class Ticks : std::uint64_t {};

constexpr std::uint64_t count(Ticks ticks) { return static_cast<std::uint64_t>(ticks); }
constexpr Ticks operator+(Ticks ticks, std::uint64_t more) { return Ticks{count(ticks) + more}; }
constexpr std::uint64_t operator-(Ticks later, Ticks earlier) { return count(later) - count(earlier); }

constexpr Nanos kMicrosecond = 1'000;
constexpr Nanos kMillisecond = 1'000'000;
constexpr Nanos kSecond = 1'000'000'000;

constexpr Nanos kNever = std::numeric_limits<Nanos>::max();

// By default, all time. It does not include its end.
struct TimeRange {
  Nanos from = std::numeric_limits<Nanos>::min();
  Nanos to = kNever;

  [[nodiscard]] bool holds(Nanos time) const { return from <= time && time < to; }
  bool operator==(const TimeRange&) const = default;
};

// One instant on all three clocks.
struct Anchor {
  Ticks tick{};
  Nanos time = 0;
  Nanos wall = 0;
};

// Nanoseconds a tick, in the fixed point of docs/format.md.
class Rate {
 public:
  constexpr Rate() = default;

  // `later` has the greater tick and no smaller a time.
  constexpr Rate(const Anchor& earlier, const Anchor& later)
      : scaled_(shift_and_divide(static_cast<std::uint64_t>(later.time - earlier.time), kShift,
                                 later.tick - earlier.tick)) {}

  // Whether two neighbouring anchors give a rate that the fixed point can hold.
  static constexpr bool joins(const Anchor& earlier, const Anchor& later) {
    return later.tick > earlier.tick && later.time >= earlier.time &&
           static_cast<std::uint64_t>(later.time - earlier.time) >> (64 - kShift) < later.tick - earlier.tick;
  }

  [[nodiscard]] constexpr Nanos nanos(std::uint64_t ticks) const {
    return static_cast<Nanos>(multiply_and_shift(ticks, scaled_, kShift));
  }
  [[nodiscard]] constexpr std::uint64_t ticks(Nanos nanos) const {
    return scaled_ == 0 ? 0 : shift_and_divide(static_cast<std::uint64_t>(nanos), kShift, scaled_);
  }

 private:
  static constexpr int kShift = 48;
  std::uint64_t scaled_ = std::uint64_t{1} << kShift;
};

}  // namespace tacho
