#include "analysis/explain/activity.hpp"

#include <algorithm>

namespace tacho {

Nanos Breakdown::time_of(std::optional<NameId> scope, TimeKind kind) const {
  const auto found = std::ranges::find_if(
      activities, [&](const Activity& activity) { return activity.scope == scope && activity.kind == kind; });
  return found != activities.end() ? found->time : 0;
}

void Breakdown::each_evidence(std::optional<NameId> scope,
                              const std::function<void(const TimelineLane&, const Evidence&)>& visit) const {
  for (const auto& [actor, range] : parts) {
    const std::vector<Evidence>& all = actor.lane->evidence;
    for (auto at = std::ranges::upper_bound(all, range.from, {}, &Evidence::time);
         at != all.end() && at->time <= range.to; ++at) {
      if (at->scope == scope) visit(*actor.lane, *at);
    }
  }
}

}  // namespace tacho
