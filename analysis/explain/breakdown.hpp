// Adds up the slices of a timeline into activities.
#pragma once

#include <vector>

#include "analysis/explain/activity.hpp"

namespace tacho {

Breakdown break_down(const WindowTimeline& timeline, const Occurrence& occurrence);
Breakdown break_down(const WindowTimeline& timeline, const Actor& actor, TimeRange range);
Breakdown break_down(const WindowTimeline& timeline, const SeenSpan& span, TimeRange range);

// What ran on a CPU other than `waiter`. Threads of one name share their activities.
std::vector<Activity> rivals_on_cpu(const WindowTimeline& timeline, std::uint32_t cpu, const TimelineLane& waiter,
                                    TimeRange range);

}  // namespace tacho
