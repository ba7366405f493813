#include "analysis/explain/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <set>

#include "analysis/explain/causes.hpp"
#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostLevels = 3;
constexpr std::size_t kMostInstants = 5;
constexpr std::size_t kMostEnclosingScopes = 16;
constexpr std::size_t kMostCallsCompared = 64;
constexpr std::size_t kMostCommonCallers = 6;

using Sums = std::map<std::string, double>;

ActivityFindings::Amounts largest_first(const Sums& sums) {
  ActivityFindings::Amounts amounts(sums.begin(), sums.end());
  std::ranges::stable_sort(amounts, std::greater(), &std::pair<std::string, double>::second);
  return amounts;
}

Sums sums_of(const Breakdown& breakdown, std::optional<NameId> scope, Evidence::Type type, double scale = 1) {
  Sums sums;
  breakdown.each_evidence(scope, [&](const TimelineLane& /*lane*/, const Evidence& evidence) {
    if (evidence.type == type && !evidence.name.empty()) sums[evidence.name] += evidence.amount;
  });
  for (auto& [name, sum] : sums) sum = std::round(sum / scale);
  return sums;
}

bool stands_out(const ComparedFigure& figure) {
  return !figure.typical ||
         std::abs(figure.value - *figure.typical) > std::abs(*figure.typical) * tolerance::kUnusualFigureShare;
}

bool is_same(const Argument& a, const Argument& b) { return a.key == b.key && a.bits == b.bits && a.bytes == b.bytes; }

// Those in the occurrence's time and process.
std::vector<const ProgramEvent*> events_during(const std::vector<ProgramEvent>& events, const Occurrence& occurrence) {
  std::vector<const ProgramEvent*> found;
  for (auto at = std::ranges::lower_bound(events, occurrence.begin, {}, &ProgramEvent::time);
       at != events.end() && at->time <= occurrence.end(); ++at) {
    if (at->recording == occurrence.thread.recording) found.push_back(&*at);
  }
  return found;
}

}  // namespace

void FindingsGatherer::complete(Explanation& slow, const Breakdown& breakdown,
                                std::span<const Breakdown* const> typical,
                                std::span<const Occurrence* const> typical_occurrences, double scale) {
  for (Cause& cause : slow.causes) {
    name_stalls(cause.activity);
    for (Link& link : cause.chain) {
      for (Activity& activity : link.meanwhile) name_stalls(activity);
    }
    if (cause.inner_scopes == 0) cause.findings = findings_of(cause.activity, breakdown, typical, cause.excess, scale);
    if (!cause.other_root) continue;
    name_stalls(*cause.other_root);
    const Breakdown there = breakdown_around(*cause.other_root);
    cause.root_findings = findings_of(*cause.other_root, there, {}, cause.other_root->time, 1);
  }
  if (scale != 1) return;
  slow.levels = unusual_levels(*slow.subject, typical_occurrences);
  slow.instants = unusual_instants(*slow.subject, typical_occurrences);
}

void FindingsGatherer::name_root_code(Cause& cause, const Breakdown& breakdown) {
  const Activity& root = cause.root();
  if (root.kind != TimeKind::running || (root.scope && (root.call() == nullptr || !root.call()->site->file.empty())))
    return;
  ActivityFindings findings;
  add_samples(findings, root, cause.other_root ? breakdown_around(root) : breakdown);
  if (findings.samples == 0) return;
  const auto& [module, samples] = findings.modules.front();
  if (!findings.common_callers.empty()) {
    cause.root_code = findings.common_callers.front();
  } else if (samples >= tolerance::kCommonCallerShare * static_cast<double>(findings.samples)) {
    cause.root_code = module;
  }
}

Breakdown FindingsGatherer::breakdown_around(const Activity& root) const {
  const Actor& actor = root.longest.actor;
  return actor.lane != nullptr ? break_down(all_.timeline_of(*actor.lane->recording), actor, root.range) : Breakdown();
}

void FindingsGatherer::name_stalls(Activity& activity) {
  for (StallGroup& stall : activity.stalls) stall.longest = stall_stacks_.name(stall.longest);
}

ActivityFindings FindingsGatherer::findings_of(const Activity& activity, const Breakdown& breakdown,
                                               std::span<const Breakdown* const> typical, Nanos excess, double scale) {
  ActivityFindings findings;
  add_unusual_arguments(findings, activity.call());
  const bool is_blocked = activity.kind == TimeKind::blocked;
  const bool shows_code = activity.kind == TimeKind::running || activity.kind == TimeKind::unknown;
  if (shows_code) add_samples(findings, activity, breakdown);

  const Sums counts = sums_of(breakdown, activity.scope, Evidence::Type::count, scale);
  std::vector<Sums> usual;
  for (const Breakdown* sample : typical) usual.push_back(sums_of(*sample, activity.scope, Evidence::Type::count));
  for (const auto& [name, value] : counts) {
    std::vector<double> values;
    values.reserve(usual.size());
    for (Sums& sums : usual) values.push_back(sums[name]);
    // "faults" come from the thread's own totals, and "page-faults" from a counter, which is more exact.
    const ComparedFigure figure{name == "faults" ? "page-faults" : name, value, median_of(values)};
    const double more = figure.value - figure.typical.value_or(0);
    const double least = static_cast<double>(excess) * tolerance::kLeastCauseShare;
    const double minor_fault = more >= tolerance::kManyFaults ? tolerance::kSlowMinorFault : tolerance::kMinorFault;
    const bool matters = name == "faults" ? shows_code && !counts.contains("page-faults") && more * minor_fault > least
                         : name == "major-faults" ? is_blocked && more * tolerance::kMajorFault > least
                                                  : true;
    if (matters && value > 0 && stands_out(figure)) findings.counters.push_back(figure);
  }
  if (!shows_code && !is_blocked) return findings;

  findings.other_samples = largest_first(sums_of(breakdown, activity.scope, Evidence::Type::sample));
  findings.tracepoints = largest_first(sums_of(breakdown, activity.scope, Evidence::Type::tracepoint, scale));
  findings.system_calls = largest_first(sums_of(breakdown, activity.scope, Evidence::Type::system_call, scale));
  std::erase_if(findings.system_calls, [&](const auto& call) {
    return call.second < static_cast<double>(excess) * tolerance::kLeastCauseShare;
  });
  const TimeSlice* wait = activity.longest.longest;
  if (is_blocked && wait != nullptr && wait->details != nullptr && !wait->details->stack.empty()) {
    const CallStack& stack = stacks_.of(*activity.longest.actor.lane->recording, wait->from, wait->details->stack);
    findings.blocked_in = fmt::format("{}", fmt::join(stack.functions, " < "));
  }
  return findings;
}

void FindingsGatherer::add_samples(ActivityFindings& findings, const Activity& activity, const Breakdown& breakdown) {
  // A timer's sample stands for several periods if its signal was delayed, as by a long system call.
  const auto is_of_time = [](const Evidence& any) { return any.type == Evidence::Type::sample && any.name.empty(); };
  double period = std::numeric_limits<double>::max();
  breakdown.each_evidence(activity.scope, [&](const TimelineLane& /*lane*/, const Evidence& sample) {
    if (is_of_time(sample)) period = std::min(period, sample.amount);
  });

  Sums functions;
  Sums modules;
  std::map<std::string_view, double> on_stack;
  std::vector<std::vector<std::string_view>> stacks;
  breakdown.each_evidence(activity.scope, [&](const TimelineLane& lane, const Evidence& sample) {
    if (!is_of_time(sample)) return;
    const CallStack& stack = stacks_.of(*lane.recording, sample.time, sample.addresses);
    const std::vector<std::string_view>& names = stacks.emplace_back(stack.compiled_functions);
    const double weight = std::round(sample.amount / period);
    findings.samples += static_cast<std::uint64_t>(weight);
    modules[std::string(sample.in_kernel ? "[kernel]" : stack.module)] += weight;
    if (!names.empty() && stack.is_named && !sample.in_kernel) functions[std::string(names.front())] += weight;
    for (const std::string_view function : std::set(names.begin(), names.end())) on_stack[function] += weight;
  });
  findings.functions = largest_first(functions);
  findings.modules = largest_first(modules);

  const auto is_common = [&](std::string_view function) {
    return on_stack[function] >= tolerance::kCommonCallerShare * static_cast<double>(findings.samples);
  };
  const auto fullest =
      std::ranges::max_element(stacks, {}, [&](const auto& stack) { return std::ranges::count_if(stack, is_common); });
  for (const std::string_view function : fullest != stacks.end() ? *fullest : std::vector<std::string_view>()) {
    // Every sample has `main` or the start of a thread, and what is around those.
    if (function == "main" || function == "start_thread") break;
    const bool is_new = std::ranges::find(findings.common_callers, function) == findings.common_callers.end();
    if (is_common(function) && is_new && findings.common_callers.size() < kMostCommonCallers)
      findings.common_callers.emplace_back(function);
  }
}

// An argument is unusual if most other calls of its scope have another value.
void FindingsGatherer::add_unusual_arguments(ActivityFindings& findings, const ScopeCall* call) {
  if (calls_by_name_.empty()) {
    for (const auto& [number, group] : all_.groups) {
      if (!group.timeline) continue;
      for (const ScopeCall& any : group.timeline->calls) {
        if (std::vector<const ScopeCall*>& calls = calls_by_name_[any.name]; calls.size() < kMostCallsCompared)
          calls.push_back(&any);
      }
    }
  }
  for (std::size_t steps = 0; call != nullptr && call->parent != nullptr && steps < kMostEnclosingScopes; ++steps) {
    call = call->parent;
    const std::vector<const ScopeCall*>& others = calls_by_name_[call->name];
    std::vector<Argument> unusual;
    for (const Argument& argument : call->arguments.view()) {
      const auto shares_it = [&](const ScopeCall* other) {
        return other != call && std::ranges::any_of(other->arguments.view(),
                                                    [&](const Argument& any) { return is_same(any, argument); });
      };
      if (2 * static_cast<std::size_t>(std::ranges::count_if(others, shares_it)) < others.size())
        unusual.push_back(argument);
    }
    if (!unusual.empty()) findings.unusual_arguments.emplace_back(call->name, std::move(unusual));
  }
}

// A counter that only ever grows differs from one frame to any other, so it must differ from them all in the same way,
// and those must agree with each other.
std::vector<ComparedFigure> FindingsGatherer::unusual_levels(const Occurrence& subject,
                                                             std::span<const Occurrence* const> typical) const {
  const auto greatest_in = [&](const Occurrence& occurrence) {
    std::map<NameId, double> greatest;
    for (const ProgramEvent* level : events_during(all_.timeline_of(*occurrence.thread.recording).levels, occurrence)) {
      double& value = greatest.try_emplace(level->name, level->value).first->second;
      value = std::max(value, level->value);
    }
    return greatest;
  };
  std::map<NameId, std::vector<double>> usual;
  for (const Occurrence* sample : typical) {
    for (const auto& [name, value] : greatest_in(*sample)) usual[name].push_back(value);
  }
  std::vector<ComparedFigure> levels;
  for (const auto& [name, value] : greatest_in(subject)) {
    const std::vector<double>& values = usual[name];
    if (values.empty() || levels.size() == kMostLevels) continue;
    const auto [least, most] = std::ranges::minmax(values);
    const double distance = std::max(value - most, least - value);
    const ComparedFigure figure{trace_.label(name), value, median_of(values)};
    if (distance > 4 * (most - least) && stands_out(figure)) levels.push_back(figure);
  }
  return levels;
}

// Those whose names are rare come first, and then those that only have other arguments than usual.
std::vector<const ProgramEvent*> FindingsGatherer::unusual_instants(const Occurrence& subject,
                                                                    std::span<const Occurrence* const> typical) const {
  std::map<NameId, std::vector<const ProgramEvent*>> usual;
  for (const Occurrence* sample : typical) {
    for (const ProgramEvent* instant : events_during(all_.timeline_of(*sample->thread.recording).instants, *sample)) {
      if (usual[instant->name].size() < kMostCallsCompared) usual[instant->name].push_back(instant);
    }
  }
  std::vector<const ProgramEvent*> instants =
      events_during(all_.timeline_of(*subject.thread.recording).instants, subject);
  std::erase_if(instants, [&](const ProgramEvent* instant) {
    return std::ranges::any_of(usual[instant->name], [&](const ProgramEvent* other) {
      return std::ranges::equal(instant->arguments.view(), other->arguments.view(), is_same);
    });
  });
  std::ranges::stable_sort(instants, {}, [&](const ProgramEvent* instant) { return usual[instant->name].size(); });
  instants.resize(std::min(instants.size(), kMostInstants));
  std::ranges::stable_sort(instants, {}, &ProgramEvent::time);
  return instants;
}

}  // namespace tacho
