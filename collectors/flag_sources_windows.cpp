#include "collectors/flag_sources.hpp"

namespace tacho {

Collector* enable_flags(CollectorContext& context) {
  constexpr std::string_view kNoTracepoints = "tracepoints are a part of Linux";
  const Selection& selection = context.selection;
  Findings& findings = context.findings;
  for (std::string_view patterns = selection.tracepoints; !patterns.empty();)
    findings.source(Message::of("ftrace:", take_until(patterns, " ")), kNoTracepoints);
  findings.source("STALLS", selection.stalls ? "a thread's call is read from Linux's /proc" : kNotSelected);
  if (selection.stats) findings.source("stats", "its counters are read from Linux's /proc");
  for (const PcmTool tool : kPcmTools) {
    if (selection.pcm.interval(tool) != 0)
      findings.source(Message::of("pcm:", name_of(tool)), "Tacho runs PCM on Linux only");
  }
  for (std::string_view counters = context.derived_counters; !counters.empty();) {
    const DerivedCounterFields counter = take_derived_counter(counters);
    findings.source(counter.front(), counter.back().empty() ? kNoTracepoints : counter.back());
  }
  return nullptr;
}

}  // namespace tacho
