#include "analysis/explain/timeline.hpp"

#include <algorithm>

#include "analysis/model/tolerances.hpp"

namespace tacho {

bool Actor::is(const Actor& other) const {
  return fiber == other.fiber && (fiber ? lane->recording == other.lane->recording : lane == other.lane);
}

Nanos TimeSlice::time_in(TimeRange range) const {
  const Nanos overlap = std::min(to, range.to) - std::max(from, range.from);
  if (overlap <= 0) return 0;
  if (overlap == to - from) return time;
  return gap ? overlap : share_of(time, static_cast<double>(overlap) / static_cast<double>(to - from));
}

std::span<const TimeSlice> TimelineLane::slices_in(TimeRange range) const {
  const auto first = std::ranges::lower_bound(slices, range.from, {}, &TimeSlice::to);
  return {first, std::ranges::upper_bound(first, slices.end(), range.to, {}, &TimeSlice::from)};
}

Nanos TimelineLane::time_of(TimeKind kind, TimeRange range) const {
  Nanos time = 0;
  for (const TimeSlice& slice : slices_in(range)) time += slice.kind == kind ? slice.time_in(range) : 0;
  return time;
}

const TimelineLane* WindowTimeline::find_lane(const Recording& recording, std::uint32_t tid, TimeRange range) const {
  const TimelineLane* found = nullptr;
  for (const TimelineLane& lane : lanes) {
    if (lane.recording != &recording || lane.tid != tid || lane.is_track) continue;
    if (found == nullptr || !lane.slices_in(range).empty()) found = &lane;
  }
  return found;
}

}  // namespace tacho
