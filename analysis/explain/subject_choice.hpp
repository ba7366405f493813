// Picks the occurrences that are worth explaining, from the rankings of all series.
#pragma once

#include <vector>

#include "analysis/explain/explanation.hpp"

namespace tacho {

// Hitches come first, and then those with the most excess.
bool is_worse(const RankedOccurrence& a, const RankedOccurrence& b);

// The hitches, the worst first, and then the slowest others. One delay that shows in several scopes is there once.
std::vector<RankedOccurrence> choose_subjects(std::vector<RankedOccurrence> ranked);

}  // namespace tacho
