#include "analysis/explain/causes.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tacho {
namespace {

constexpr std::size_t kMostCauses = 5;
constexpr std::size_t kMostLevels = 3;
constexpr double kDearestCall = 150;  // nanoseconds, as are the next two
constexpr double kSlowMinorFault = 2e3;
constexpr double kSlowMajorFault = 1e6;

// Of a figure in the typical samples, each of which may lack it.
template <class Figure>
std::optional<double> median(std::span<const Breakdown> samples, Figure figure) {
  std::vector<double> values;
  for (const Breakdown& sample : samples) {
    if (const std::optional<double> value = figure(sample)) values.push_back(*value);
  }
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

template <class Value>
std::optional<double> figure_in(const ByName<Value>& figures, std::string_view name) {
  const auto found = figures.find(name);
  return found == figures.end() ? std::nullopt : std::optional(static_cast<double>(found->second));
}

bool stands_out(const Comparison& figure) {
  return !figure.typical || std::abs(figure.value - *figure.typical) > std::abs(*figure.typical) / 2;
}

// Faults are shown where they could account for a twentieth of the excess.
void add_faults(Cause& cause, const Breakdown& breakdown, std::span<const Breakdown> samples) {
  const bool waited = cause.cell.kind == TimeKind::blocked;
  const auto faults_in = [&](const Breakdown& any) {
    const auto found = any.faults.find(cause.cell.scope);
    return found == any.faults.end() ? 0 : waited ? found->second.major : found->second.all;
  };
  const Comparison figure{waited ? "major-faults" : "page-faults", faults_in(breakdown), median(samples, faults_in)};
  const double most_time = (figure.value - figure.typical.value_or(0)) * (waited ? kSlowMajorFault : kSlowMinorFault);
  const bool is_counted = std::ranges::find(cause.counters, figure.name, &Comparison::name) != cause.counters.end();
  if ((waited || cause.cell.kind == TimeKind::running) && !is_counted && stands_out(figure) &&
      20 * most_time > static_cast<double>(cause.excess)) {
    cause.counters.push_back(figure);
  }
}

void add_evidence(Cause& cause, const Breakdown& breakdown, std::span<const Breakdown> samples) {
  if (!cause.cell.scope) {
    cause.kernel = breakdown.kernel.whole;
  } else if (const auto found = breakdown.kernel_by_scope.find(*cause.cell.scope);
             found != breakdown.kernel_by_scope.end()) {
    cause.kernel = found->second;
  }
  if (!cause.cell.scope || cause.inner_scopes > 0) return;
  const std::string& scope = *cause.cell.scope;
  if (const std::optional<double> calls = figure_in(breakdown.calls, scope)) {
    const std::optional<double> usual =
        median(samples, [&](const Breakdown& any) { return figure_in(any.calls, scope).value_or(0); });
    cause.calls = {scope, *calls, usual};
    // The further calls, at their usual cost, explain most of it.
    cause.more_often =
        usual && *usual > 0 &&
        (*calls / *usual - 1) * static_cast<double>(cause.typical.value_or(0)) > static_cast<double>(cause.excess) / 3;
  }
  const auto counts = breakdown.counts.find(scope);
  if (counts == breakdown.counts.end()) return;
  for (const auto& count : counts->second) {
    const std::optional<double> usual = median(samples, [&](const Breakdown& any) {
      const auto there = any.counts.find(scope);
      return there == any.counts.end() ? std::nullopt : figure_in(there->second, count.first);
    });
    cause.counters.push_back({count.first, count.second, usual});
  }
  std::erase_if(cause.counters, [](const Comparison& figure) { return figure.value == 0 || !stands_out(figure); });
}

// Half of what it costs to call and record a scope falls outside it, so very many short calls slow their caller too.
void charge_calls_to_callees(std::vector<Cause>& causes, const Breakdown& breakdown) {
  for (Cause& callee : causes) {
    const auto name = breakdown.callers.find(callee.cell.scope.value_or(""));
    if (!callee.more_often || !callee.calls || name == breakdown.callers.end()) continue;
    const auto caller = std::ranges::find_if(causes, [&](const Cause& any) {
      return any.cell.scope == name->second && any.cell.kind == callee.cell.kind && !any.more_often;
    });
    if (caller == causes.end() || static_cast<double>(caller->excess) > kDearestCall * callee.calls->value) continue;
    callee.cell.time += caller->cell.time;
    callee.typical = callee.typical.value_or(0) + caller->typical.value_or(0);
    callee.excess += std::exchange(caller->excess, 0);
  }
}

// Many names that each took a little longer become one cause, under the scope around them.
void gather_small_causes(std::vector<Cause>& causes, const Breakdown& breakdown) {
  Nanos total = 0;
  for (const Cause& cause : causes) total += cause.excess;
  std::map<std::pair<std::optional<std::string>, TimeKind>, std::vector<Cause*>> groups;
  for (Cause& cause : causes) {
    if (!cause.cell.scope || cause.excess > total / 8) continue;
    const auto caller = breakdown.callers.find(*cause.cell.scope);
    groups[{caller == breakdown.callers.end() ? std::nullopt : std::optional(caller->second), cause.cell.kind}]
        .push_back(&cause);
  }
  for (const auto& [key, members] : groups) {
    if (members.size() <= kMostCauses) continue;
    Cause& sum = *members.front();
    sum.cell.scope = key.first;
    sum.inner_scopes = members.size();
    for (Cause* member : std::span(members).subspan(1)) {
      sum.cell.time += member->cell.time;
      sum.cell.stretches += member->cell.stretches;
      sum.excess += std::exchange(member->excess, 0);
      if (sum.typical) *sum.typical += member->typical.value_or(0);
    }
  }
}

}  // namespace

std::vector<Cause> causes_of(const Breakdown& breakdown, std::span<const Breakdown> samples, bool ignores_preemption) {
  using Key = std::pair<std::optional<std::string>, TimeKind>;
  std::map<Key, std::vector<Nanos>> usual;
  for (const Breakdown& sample : samples) {
    for (const Cell& cell : sample.cells) usual[{cell.scope, cell.kind}].push_back(cell.time);
  }
  std::vector<Cause> causes;
  for (const Cell& cell : breakdown.cells) {
    if (ignores_preemption && (cell.kind == TimeKind::preempted || cell.kind == TimeKind::throttled)) continue;
    std::vector<Nanos>& times = usual[{cell.scope, cell.kind}];
    times.resize(samples.size());
    std::ranges::sort(times);
    const std::optional<Nanos> typical = times.empty() ? std::nullopt : std::optional(times[(times.size() - 1) / 2]);
    if (cell.time > typical.value_or(0)) causes.push_back({cell, cell.time - typical.value_or(0), typical});
  }
  std::ranges::stable_sort(causes, std::greater(), &Cause::excess);
  gather_small_causes(causes, breakdown);
  std::ranges::stable_sort(causes, std::greater(), &Cause::excess);
  causes.resize(std::min(causes.size(), kMostCauses));
  for (Cause& cause : causes) {
    add_evidence(cause, breakdown, samples);
    add_faults(cause, breakdown, samples);
  }
  charge_calls_to_callees(causes, breakdown);
  std::ranges::stable_sort(causes, std::greater(), &Cause::excess);
  const Nanos least = causes.empty() ? 0 : causes.front().excess / 20;
  std::erase_if(causes, [least](const Cause& cause) { return cause.excess <= least; });
  return causes;
}

// A counter that only ever grows differs from one frame to any other, so it must have come back afterwards.
std::vector<Comparison> unusual_levels(const Occurrence& subject, const Breakdown& breakdown,
                                       std::span<const Breakdown> samples, std::span<const Probe> sampled) {
  std::vector<Comparison> levels;
  for (const auto& level : breakdown.levels) {
    bool earlier = false;
    bool later = subject.open;
    bool above = true;
    bool below = true;
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const std::optional<double> usual = figure_in(samples[i].levels, level.first);
      if (!usual) continue;
      (sampled[i].from < subject.probe.from ? earlier : later) = true;
      const bool differs = stands_out({"", level.second, usual});
      above &= differs && level.second > *usual;
      below &= differs && level.second < *usual;
    }
    if (!earlier || !later || !(above || below) || levels.size() == kMostLevels) continue;
    levels.push_back({level.first, level.second,
                      median(samples, [&](const Breakdown& any) { return figure_in(any.levels, level.first); })});
  }
  return levels;
}

}  // namespace tacho
