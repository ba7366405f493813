// What a slow occurrence had more of than the typical ones.
#pragma once

#include <span>
#include <vector>

#include "analysis/explain/explanation.hpp"

namespace tacho {

// The lower one, if there are two; absent if there is none.
std::optional<double> median_of(std::vector<double> values);

// Largest first, and without their chains and findings.
std::vector<Cause> causes_of(const Breakdown& breakdown, std::span<const Breakdown* const> typical,
                             bool ignores_preemption);

// The mean of several. Each activity has the details of the one that has the most of it.
Breakdown mean_of(std::span<const Breakdown* const> breakdowns);

}  // namespace tacho
