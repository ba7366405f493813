#include "analysis/explain/root_summary.hpp"

#include <fmt/format.h>

namespace tacho {

std::string RootSummary::text() const {
  const std::string& place = call.empty() ? code : call;
  return fmt::format("{} {}{}{}", scope.empty() ? "code outside any scope," : '"' + scope + '"', kind,
                     place.empty() ? "" : " in " + place, is_inferred ? " (inferred)" : "");
}

std::optional<RootSummary> summarise_root(const Trace& trace, const Explanation& slow) {
  if (slow.causes.empty()) return std::nullopt;
  const Cause& cause = slow.causes.front();
  const Activity& root = cause.root();
  const std::optional<NameId> scope = cause.root_scope(slow.subject->name);
  const TimelineLane* lane = root.longest.actor.lane;
  return RootSummary{std::string(scope ? trace.name(*scope) : ""),
                     std::string(kTimeKindNames.at(static_cast<std::size_t>(root.kind))),
                     lane != nullptr ? lane->name : "",
                     cause.root_code,
                     root.stalls.empty() ? "" : root.stalls.front().longest.call,
                     cause.root_is_inferred};
}

}  // namespace tacho
