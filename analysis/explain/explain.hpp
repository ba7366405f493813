// Finds the hitches of a trace, or the tail of a series, and explains them.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "analysis/summary/summary.hpp"

namespace tacho {

struct SummaryAndExplanations {
  Summary summary;
  Explanations explanations;
};

// Reads the range, and then only around what it explains. For a single group of recordings the summary is made on the
// way, and so with `summary_options` where their range is the one that `explain` needs. For several it is made only if
// there is nothing to explain. Throws if nothing has the name or id.
SummaryAndExplanations explain(Trace& trace, const ExplainOptions& options,
                               const SummaryOptions& summary_options = {.durations_only = true});

// What made a trigger save this recording, such as "main took 21000 us"; empty unless it is such a snapshot.
std::string_view trigger_of(const Recording& recording);

}  // namespace tacho
