// A thread's time base: the reading from which its records count their time. It also checks the CPU's counter.
//
// A counter may differ between CPUs, or step back. So a thread trusts it only for a short window after it last
// agreed with the OS's clock. The first event outside that window compares the two again, which needs no system call.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "formats/time.hpp"
#include "platform/clock.hpp"

namespace tacho {

// Where a thread gets its raw time.
enum class RawClock : std::uint8_t {
  os,
  counter,
  scaled_os,  // the OS's clock in the units of a counter that has failed, so that the ticks keep their rate
};

struct TimeReading {
  std::uint64_t raw;
  Ticks tick;
  Nanos time;
  std::uint64_t horizon;  // raw values less than this far ahead may count from this reading
  Rate rate;
  RawClock clock;

  [[nodiscard]] TimeReading earlier_by(std::uint64_t ticks) const {
    return {raw - ticks, Ticks{count(tick) - ticks}, time - rate.nanos(ticks), horizon, rate, clock};
  }
};

struct TimeBase {
  static constexpr Nanos kTrustedFor = 500 * kMicrosecond;
  static constexpr Nanos kTolerance = 30 * kMicrosecond;

  // In rebase(), check() and open_window(), the window ends no later than `until`.
  void rebase(const TimeReading& reading, Nanos until) {
    base = reading;
    open_window(reading.raw, reading.time, until);
  }

  [[nodiscard]] bool uses_counter() const { return base.clock == RawClock::counter; }

  [[nodiscard]] std::uint64_t raw_now() const {
    if (uses_counter()) return read_counter();
    const Nanos now = monotonic_now();
    return base.clock == RawClock::os ? static_cast<std::uint64_t>(now) : base.rate.ticks(now);
  }

  [[nodiscard]] Nanos time_of(std::uint64_t raw) const { return base.time + base.rate.nanos(raw - base.raw); }

  [[nodiscard]] bool covers(std::uint64_t raw) const { return raw - checked < window; }

  // Moves the window to `raw` if that agrees with `time` on the OS's clock. After false, the thread needs a new base.
  bool check(std::uint64_t raw, Nanos time, Nanos until) {
    if (window == 0 || raw - base.raw >= base.horizon) return false;
    if (uses_counter() && std::abs(base.rate.nanos(raw - base.raw) - (time - base.time)) > kTolerance) return false;
    open_window(raw, time, until);
    return true;
  }

  void open_window(std::uint64_t raw, Nanos time, Nanos until) {
    checked = raw;
    checked_time = time;
    const Nanos length = std::clamp<Nanos>(until - time, 0, uses_counter() ? kTrustedFor : kSecond);
    const auto ticks = base.clock == RawClock::os ? static_cast<std::uint64_t>(length) : base.rate.ticks(length);
    window = std::clamp<std::uint64_t>(ticks, 1, base.horizon - (raw - base.raw));
  }

  // The last instant at which the counter agreed with the OS's clock. Its time is 0 if there has been none.
  [[nodiscard]] Anchor last_agreement() const {
    return uses_counter() ? Anchor{base.tick + (checked - base.raw), checked_time} : Anchor{};
  }

  TimeReading base;
  Nanos checked_time;
  std::uint64_t checked;  // the raw time at which the window starts
  std::uint64_t window;   // 0 sends the thread's next record to the slow path
};

}  // namespace tacho
