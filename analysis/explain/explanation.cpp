#include "analysis/explain/explanation.hpp"

#include <algorithm>

#include "analysis/explain/causes.hpp"
#include "analysis/explain/cell_stalls.hpp"
#include "analysis/explain/unknowns.hpp"
#include "analysis/explain/waits.hpp"

namespace tacho {

Explanations explain(Trace& trace, const Summary& report, const ExplainOptions& options) {
  Explanations result{.start = trace.span().from};
  std::vector<Namesakes> series = choose_series(trace, report, options.name);
  if (series.empty()) return result;
  for (const ScopeTable* rows : {&report.scopes, &report.frames}) {
    for (const NameId name : rows->names()) result.names.try_emplace(trace.label(name), trace.names()[name]);
  }
  auto [subjects, omits_slow_ones] = find_subjects(trace, report, series, options);
  result.omits_slow_ones = omits_slow_ones;

  std::vector<Probe> probes;
  probes.reserve(subjects.size());
  for (const Occurrence& subject : subjects) probes.push_back(subject.probe);
  std::map<std::size_t, std::size_t> first_sample;
  for (const Occurrence& subject : subjects) {
    if (!first_sample.emplace(subject.series, probes.size()).second) continue;
    for (const Probe& sample : series[subject.series].samples) probes.emplace_back(sample).detailed = false;
  }
  Breakdowns breakdowns = take_breakdowns(trace, probes);

  for (std::size_t i = 0; i < subjects.size(); ++i) {
    const Namesakes& own = series[subjects[i].series];
    const auto samples =
        std::span<const Breakdown>(breakdowns.of_probes).subspan(first_sample[subjects[i].series], own.samples.size());
    Explanation& made = result.slowest.emplace_back(Explanation{std::move(subjects[i]), own.label, own.typical});
    made.ignores_preemption = options.ignores_preemption;
    if (made.subject.given) {
      const Nanos duration = made.subject.duration();
      made.causes.push_back({{.scope = own.label, .kind = TimeKind::unknown, .time = duration},
                             duration - own.typical.value_or(0),
                             own.typical});
    } else {
      made.causes = causes_of(breakdowns.of_probes[i], samples, options.ignores_preemption);
    }
    made.levels = unusual_levels(made.subject, breakdowns.of_probes[i], samples, own.samples);
  }
  follow_waits(trace, result.slowest, std::move(breakdowns.jobs));
  name_stalls(result.slowest, trace);
  result.unknowns = unknowns_of(result.slowest, trace);
  if (breakdowns.lacks_jobs)
    result.unknowns.emplace_back("Too many jobs ended in that time to follow them all, so a late one may go unnamed.");
  // What is wrong with the stacks matters only where their functions are shown.
  for (std::size_t i = 0; i < result.slowest.size(); ++i) {
    const auto shows = [](const Cause& cause) { return cause.shows_code() && !cause.kernel.functions.empty(); };
    const std::vector<Cause>& causes = result.slowest[i].causes;
    if (std::ranges::none_of(causes, [&](const Cause& any) { return shows(any) || !any.kernel.blocked_in.empty(); }))
      continue;
    const std::vector<std::string>& problems = breakdowns.of_probes[i].kernel.problems;
    result.unknowns.insert(result.unknowns.end(), problems.begin(), problems.end());
    break;
  }
  return result;
}

}  // namespace tacho
