// Picks the names in which `tacho explain` looks for slow occurrences.
#pragma once

#include <vector>

#include "analysis/explain/explanation.hpp"
#include "analysis/summary/summary.hpp"

namespace tacho {

constexpr std::size_t kMostSeries = 32;

// Those with the name that was asked for, or without one the frames, or else the async spans, or else the scopes that
// repeat. Of very many, it takes those whose slowest exceeds their median most. Empty if nothing has the name.
std::vector<NameId> choose_series(const Trace& trace, const Summary& summary, const ExplainOptions& options);

// Says that nothing has this name, and which names there are.
std::string unknown_name_message(const Trace& trace, const Summary& summary, std::string_view name);

}  // namespace tacho
