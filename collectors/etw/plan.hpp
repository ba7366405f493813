// What a session has been set up to give, and what is wanted of it.
#pragma once

#include "collectors/etw/kernel_events.hpp"
#include "collectors/selection/counter_selection.hpp"

namespace tacho::etw {

// A profile source other than the timer.
struct SampledCounter {
  static constexpr std::size_t kMost = 8;

  CounterRequest::Name name;
  std::uint32_t source = 0;
  std::uint32_t interval = 0;
  std::uint32_t interval_before = 0;
};

struct Plan {
  std::uint32_t pid = 0;
  std::int64_t ticks_per_second = 1;
  Nanos from = 0;  // all is enabled since then
  bool system = false;
  bool has_kernel = false;

  // The session may have these groups only for the sake of others.
  bool switches = false;
  bool dispatcher = false;
  bool processes = false;
  bool images = false;
  bool never_quiet = false;  // it has the machine's switches, wanted or not

  KernelEventSet stacked;
  std::uint32_t timer_interval = 0;  // in 100 ns
  std::array<SampledCounter, SampledCounter::kMost> counters;
  std::size_t counter_count = 0;

  [[nodiscard]] Nanos nanos(std::int64_t ticks) const { return nanos_of(ticks, ticks_per_second); }
};

}  // namespace tacho::etw
