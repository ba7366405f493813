#include "analysis/explain/usual_work.hpp"

#include <algorithm>

namespace tacho {

Nanos UsualWork::excess_of(const Activity& activity) {
  for (const Occurrence* occurrence : times_.empty() ? typical_ : std::span<const Occurrence* const>()) {
    auto& most = times_.emplace_back();
    const TimeRange range{occurrence->begin, occurrence->end()};
    for (const TimelineLane& lane : timeline_.lanes) {
      std::map<std::pair<std::optional<NameId>, TimeKind>, Nanos> own;
      for (const TimeSlice& slice : lane.slices_in(range)) own[{slice.scope, slice.kind}] += slice.time_in(range);
      for (const auto& [key, time] : own) most[key] = std::max(most[key], time);
    }
  }
  std::vector<Nanos> times;
  for (auto& of_one : times_) times.push_back(of_one[{activity.scope, activity.kind}]);
  std::ranges::sort(times);
  return activity.time - (times.empty() ? 0 : times[(times.size() - 1) / 2]);
}

bool UsualWork::is_busy(const TimelineLane& track) const {
  const auto has_work = [&](const Occurrence* any) {
    return track.time_of(TimeKind::gpu, {any->begin, any->end()}) > 0;
  };
  return 2 * static_cast<std::size_t>(std::ranges::count_if(typical_, has_work)) >= typical_.size();
}

void UsualWork::put_unusual_first(std::vector<Activity>& activities) {
  constexpr std::size_t kMostCompared = 16;
  activities.resize(std::min(activities.size(), kMostCompared));
  std::ranges::stable_sort(activities, std::greater(),
                           [this](const Activity& activity) { return excess_of(activity); });
}

}  // namespace tacho
