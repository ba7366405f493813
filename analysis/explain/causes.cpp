#include "analysis/explain/causes.hpp"

#include <algorithm>

#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostCauses = 5;

using ActivityKey = std::pair<std::optional<NameId>, TimeKind>;

CallCount calls_of(const Breakdown& breakdown, std::optional<NameId> scope) {
  const auto found = scope ? breakdown.calls.find(*scope) : breakdown.calls.end();
  return found != breakdown.calls.end() ? found->second : CallCount();
}

void compare_calls(Cause& cause, const Breakdown& breakdown, std::span<const Breakdown* const> typical) {
  const auto calls = static_cast<double>(calls_of(breakdown, cause.activity.scope).count);
  if (calls == 0 || cause.inner_scopes > 0) return;
  std::vector<double> counts;
  for (const Breakdown* sample : typical)
    counts.push_back(static_cast<double>(calls_of(*sample, cause.activity.scope).count));
  const std::optional<double> usual = median_of(counts);
  cause.calls = {"calls", calls, usual};
  cause.more_often =
      usual && *usual > 0 &&
      share_of(cause.typical.value_or(0), calls / *usual - 1) > share_of(cause.excess, tolerance::kMoreOftenShare);
}

// Half of what it costs to call and record a scope falls outside it, so very many short calls slow their caller too.
void charge_calls_to_callees(std::vector<Cause>& causes, const Breakdown& breakdown) {
  for (Cause& callee : causes) {
    const std::optional<NameId> name = calls_of(breakdown, callee.activity.scope).caller;
    if (!callee.more_often || !callee.calls || !name) continue;
    const auto caller = std::ranges::find_if(causes, [&](const Cause& any) {
      return any.activity.scope == name && any.activity.kind == callee.activity.kind && !any.more_often;
    });
    if (caller == causes.end() || static_cast<double>(caller->excess) > tolerance::kCallOverhead * callee.calls->value)
      continue;
    callee.activity.time += caller->activity.time;
    callee.typical = callee.typical.value_or(0) + caller->typical.value_or(0);
    callee.excess += std::exchange(caller->excess, 0);
  }
}

// Many names that each took a little longer become one cause, under the scope around them.
void gather_small_causes(std::vector<Cause>& causes, const Breakdown& breakdown) {
  constexpr Nanos kSmallFraction = 8;
  Nanos total = 0;
  for (const Cause& cause : causes) total = OffCpu::add_capped(total, cause.excess);
  std::map<ActivityKey, std::vector<Cause*>> groups;
  for (Cause& cause : causes) {
    if (cause.activity.scope && cause.excess <= total / kSmallFraction)
      groups[{calls_of(breakdown, cause.activity.scope).caller, cause.activity.kind}].push_back(&cause);
  }
  for (const auto& [key, members] : groups) {
    if (members.size() <= kMostCauses) continue;
    Cause& sum = *members.front();
    sum.activity.scope = key.first;
    sum.inner_scopes = members.size();
    for (Cause* member : std::span(members).subspan(1)) {
      sum.activity.time += member->activity.time;
      sum.activity.intervals += member->activity.intervals;
      sum.excess += std::exchange(member->excess, 0);
      if (sum.typical) *sum.typical += member->typical.value_or(0);
    }
  }
}

}  // namespace

std::optional<double> median_of(std::vector<double> values) {
  std::ranges::sort(values);
  return values.empty() ? std::nullopt : std::optional(values[(values.size() - 1) / 2]);
}

std::vector<Cause> causes_of(const Breakdown& breakdown, std::span<const Breakdown* const> typical,
                             bool ignores_preemption) {
  std::map<ActivityKey, std::vector<double>> usual;
  for (const Breakdown* sample : typical) {
    for (const Activity& activity : sample->activities)
      usual[{activity.scope, activity.kind}].push_back(static_cast<double>(activity.time));
  }
  std::vector<Cause> causes;
  for (const Activity& activity : breakdown.activities) {
    if (ignores_preemption && (activity.kind == TimeKind::preempted || activity.kind == TimeKind::throttled)) continue;
    std::vector<double>& times = usual[{activity.scope, activity.kind}];
    times.resize(typical.size());
    const auto time = static_cast<Nanos>(median_of(times).value_or(0));
    if (activity.time > time)
      causes.push_back({activity, activity.time - time, typical.empty() ? std::nullopt : std::optional(time)});
  }
  std::ranges::stable_sort(causes, std::greater(), &Cause::excess);
  gather_small_causes(causes, breakdown);
  std::ranges::stable_sort(causes, std::greater(), &Cause::excess);
  causes.resize(std::min(causes.size(), kMostCauses));
  for (Cause& cause : causes) compare_calls(cause, breakdown, typical);
  charge_calls_to_callees(causes, breakdown);
  std::ranges::stable_sort(causes, std::greater(), &Cause::excess);
  const Nanos least = causes.empty() ? 0 : share_of(causes.front().excess, tolerance::kLeastCauseShare);
  std::erase_if(causes, [least](const Cause& cause) { return cause.excess <= least; });
  return causes;
}

Breakdown mean_of(std::span<const Breakdown* const> breakdowns) {
  const auto count = static_cast<Nanos>(breakdowns.size());
  Breakdown mean;
  std::map<ActivityKey, std::pair<const Activity*, Nanos>> sums;
  for (const Breakdown* breakdown : breakdowns) {
    mean.parts.insert(mean.parts.end(), breakdown->parts.begin(), breakdown->parts.end());
    for (const auto& [name, calls] : breakdown->calls)
      mean.calls[name] = {mean.calls[name].count + calls.count, calls.caller};
    for (const Activity& activity : breakdown->activities) {
      auto& [largest, sum] = sums[{activity.scope, activity.kind}];
      if (largest == nullptr || activity.time > largest->time) largest = &activity;
      sum = OffCpu::add_capped(sum, activity.time);
    }
  }
  for (auto& [name, calls] : mean.calls) calls.count = (calls.count + breakdowns.size() / 2) / breakdowns.size();
  for (const auto& [key, sum] : sums) mean.activities.emplace_back(*sum.first).time = sum.second / count;
  return mean;
}

}  // namespace tacho
