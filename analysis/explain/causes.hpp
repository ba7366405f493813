// What a slow occurrence had more of than the typical ones.
#pragma once

#include <span>

#include "analysis/explain/explanation.hpp"

namespace tacho {

// Largest first, and without their chains.
std::vector<Cause> causes_of(const Breakdown& breakdown, std::span<const Breakdown> samples, bool ignores_preemption);

// The program's counters that stood out. `sampled` are the probes that gave `samples`.
std::vector<Comparison> unusual_levels(const Occurrence& subject, const Breakdown& breakdown,
                                       std::span<const Breakdown> samples, std::span<const Probe> sampled);

}  // namespace tacho
