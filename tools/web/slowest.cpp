#include "tools/web/slowest.hpp"

namespace tacho {

Explanations slowest_in(Trace& trace, const SummaryOptions& chosen, Summary& summary) {
  ExplainOptions options;
  options.most = 20;
  options.shows_each_name = true;
  options.samples_the_rest = true;
  options.subjects = Subjects::frames_and_spans;
  options.range = chosen.range;
  options.where = chosen.selection.where;
  options.threads = chosen.threads;

  // The typical occurrence is judged from the whole trace, so one pass is enough only if the page shows all of it.
  const bool shows_all =
      !chosen.threads && chosen.selection.empty() && chosen.range.is_all() && trace.groups().size() == 1;
  SummaryAndExplanations result = explain(trace, options, shows_all ? chosen : SummaryOptions{.durations_only = true});
  summary = shows_all ? std::move(result.summary) : summarise(trace, chosen);
  Explanations& all = result.explanations;
  all.shown = std::min<std::size_t>(all.shown, std::max<std::uint64_t>(all.hitches, 1));
  return std::move(all);
}

}  // namespace tacho
