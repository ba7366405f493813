#include "tools/web/slowest.hpp"

#include <algorithm>

namespace tacho {
namespace {

constexpr std::size_t kExplained = 10;

}  // namespace

Explanations slowest_in(const ReportView& view) {
  const SummaryOptions& chosen = view.options;
  const ExplainOptions options{.most = chosen.threads ? ExplainOptions::kMost : kExplained, .range = chosen.range};
  Explanations all;
  if (chosen.threads || chosen.range.from != TimeRange().from || chosen.range.to != TimeRange().to) {
    // What is typical is still judged by the whole trace.
    Trace& whole = view.input.trace();
    all = explain(whole, summarise(whole, {}), options);
  } else {
    all = explain(view.input.trace(), view.report, options);
  }

  view.input.hide_progress();
  std::erase_if(all.slowest, [&](const Explanation& slow) {
    return chosen.threads && std::ranges::none_of(view.report.threads, [&](const ThreadRow& row) {
             return row.pid == slow.subject.pid && row.tid == slow.subject.probe.actor.tid;
           });
  });
  std::size_t kept = 0;
  std::erase_if(all.slowest,
                [&](const Explanation& slow) { return (kept > 0 && !slow.stands_out()) || ++kept > kExplained; });
  return all;
}

}  // namespace tacho
