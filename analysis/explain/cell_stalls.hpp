// Tells which stalls a scope's blocked time consists of.
#pragma once

#include <vector>

#include "analysis/explain/explanation.hpp"

namespace tacho {

// Fills in Cell::stalls for the cells of this probe. A thread that has no cell, because it records nothing, gets one
// for its stalls.
void add_stalls(std::vector<Cell>& cells, const Probe& probe, const std::vector<Stall>& stalls, const Trace& trace);

// Names the stacks of the stalls that will be shown. Reading symbols is too slow to do for all.
void name_stalls(std::vector<Explanation>& slowest, const Trace& trace);

}  // namespace tacho
