// How a duration divides among a thread's states, and the page faults that the thread took in it.
#pragma once

#include "formats/time.hpp"

namespace tacho {

// The running time is the rest of the duration, so all of these stay 0 for most scopes.
struct OffCpu {
  Nanos preempted = 0;
  Nanos blocked = 0;
  Nanos unknown = 0;
  Nanos estimated = 0;  // the part of the time off the CPU that was inferred
  Nanos suspended = 0;  // never a thread's
  Nanos unsplit = 0;    // the part of `unknown` that was off the CPU, either preempted or blocked
  Nanos idle = 0;       // the part of the whole duration, running or not, in which the innermost scope was an idle one
  std::int64_t page_faults = 0;
  std::int64_t major_faults = 0;  // those of them that waited for a disk

  [[nodiscard]] Nanos total() const { return preempted + blocked + unknown + suspended; }

  [[nodiscard]] bool is_zero() const {
    return (preempted | blocked | unknown | estimated | suspended | unsplit | idle | page_faults | major_faults) == 0;
  }

  bool operator==(const OffCpu&) const = default;

  OffCpu& operator+=(const OffCpu& more) {
    preempted = add_capped(preempted, more.preempted);
    blocked = add_capped(blocked, more.blocked);
    unknown = add_capped(unknown, more.unknown);
    estimated = add_capped(estimated, more.estimated);
    suspended = add_capped(suspended, more.suspended);
    unsplit = add_capped(unsplit, more.unsplit);
    idle = add_capped(idle, more.idle);
    page_faults = add_capped(page_faults, more.page_faults);
    major_faults = add_capped(major_faults, more.major_faults);
    return *this;
  }
  friend OffCpu operator-(const OffCpu& later, const OffCpu& earlier) {
    return {later.preempted - earlier.preempted,
            later.blocked - earlier.blocked,
            later.unknown - earlier.unknown,
            later.estimated - earlier.estimated,
            later.suspended - earlier.suspended,
            later.unsplit - earlier.unsplit,
            later.idle - earlier.idle,
            later.page_faults - earlier.page_faults,
            later.major_faults - earlier.major_faults};
  }

  // Sums stop at 36 years, where four of them can still be added.
  static Nanos add_capped(Nanos sum, Nanos more) {
    constexpr Nanos kCap = Nanos{1} << 60;
    return more < kCap - sum ? sum + more : kCap;
  }
};

// A recorder leaves no more than this between an event and its last reading of the thread's totals.
constexpr Nanos kLongestUsageWindow = kMillisecond;

}  // namespace tacho
