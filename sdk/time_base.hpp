// The reading from which a thread's records count their time, and the check that the CPU's counter can be believed.
//
// A counter may differ between CPUs, or step back. So a thread takes it on trust only for a short window after it last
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
  static constexpr Nanos kTrustedFor = 250 * kMicrosecond;
  static constexpr Nanos kTolerance = 30 * kMicrosecond;

  void rebase(const TimeReading& reading) {
    base = reading;
    checked = reading.raw;
    checked_time = reading.time;
    window = uses_counter() ? std::min(reading.horizon, reading.rate.ticks(kTrustedFor)) : reading.horizon;
  }

  [[nodiscard]] bool uses_counter() const { return base.clock == RawClock::counter; }

  [[nodiscard]] std::uint64_t raw_now() const {
    if (uses_counter()) return read_counter();
    const Nanos now = monotonic_now();
    return base.clock == RawClock::os ? static_cast<std::uint64_t>(now) : base.rate.ticks(now);
  }

  [[nodiscard]] bool covers(std::uint64_t raw) const { return raw - checked < window; }

  // Moves the window to `raw` if that agrees with `time` on the OS's clock. After false, the thread needs a new base.
  bool check(std::uint64_t raw, Nanos time) {
    if (window == 0 || !uses_counter() || raw - base.raw >= base.horizon) return false;
    if (std::abs(base.rate.nanos(raw - base.raw) - (time - base.time)) > kTolerance) return false;
    checked = raw;
    checked_time = time;
    return true;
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
