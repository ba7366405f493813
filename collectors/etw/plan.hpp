// What a session has been set up to deliver, and which of that is to be recorded.
#pragma once

#include "collectors/etw/kernel_events.hpp"
#include "collectors/selection/counter_selection.hpp"

namespace tacho::etw {

// A profile source other than the timer.
struct ProfiledCounter {
  static constexpr std::size_t kMost = 8;

  CounterRequest::Name name;
  std::uint32_t source = 0;
  std::uint32_t interval = 0;
  std::uint32_t interval_before = 0;
};

constexpr Nanos kProfileIntervalUnit = 100;

struct SessionPlan {
  std::uint32_t pid = 0;
  std::int64_t ticks_per_second = 1;
  Nanos from = 0;  // the time from which all its sources are enabled
  bool system = false;
  bool has_kernel = false;

  // Whether each of these is recorded. The session may also have its events only because another flag needs them.
  bool switches = false;
  bool dispatcher = false;
  bool processes = false;
  bool images = false;
  bool has_all_switches = false;  // it has the machine's switches, wanted or not

  KernelEventSet stacked;
  std::uint32_t timer_interval = 0;  // in kProfileIntervalUnit
  std::array<ProfiledCounter, ProfiledCounter::kMost> counters;
  std::size_t counter_count = 0;

  [[nodiscard]] Nanos nanos(std::int64_t ticks) const { return nanos_of(ticks, ticks_per_second); }
};

}  // namespace tacho::etw
