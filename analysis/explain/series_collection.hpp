// The first step of `explain`: finds the series of one group of recordings, and their occurrences.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "analysis/summary/summary.hpp"

namespace tacho {

struct CollectedSeries {
  Summary summary;  // of the range that was read, which has the neighbours of what was asked for
  std::vector<NameId> names;
  SeriesByKey series;
};

// Reads the range once, or twice if it has many names.
CollectedSeries collect_series(Trace& trace, std::size_t group, const ExplainOptions& options,
                               const SummaryOptions& summary_options);

}  // namespace tacho
