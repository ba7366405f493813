// Picks the names in which `tacho explain` looks for slow occurrences.
#pragma once

#include <vector>

#include "analysis/explain/explanation.hpp"
#include "analysis/summary/summary.hpp"

namespace tacho {

constexpr std::size_t kMostSeries = 32;

// The sets of names to try, in order: those with the name that was asked for, or without one the frames, then the async
// spans, then the scopes that repeat. Of very many names, a set has those whose slowest exceeds their median most. No
// set is empty.
std::vector<std::vector<NameId>> choose_series(const Trace& trace, const Summary& summary,
                                               const ExplainOptions& options);

// Says that nothing has this name, and which names there are.
std::string unknown_name_message(const Trace& trace, const Summary& summary, std::string_view name);

}  // namespace tacho
