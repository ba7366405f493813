// Follows each wait to its other side: the lock's holder, the job, the waker or the CPU.
#pragma once

#include "analysis/explain/explanation.hpp"

namespace tacho {

// Fills in each cause's chain, with further passes over the trace. `jobs` are from the pass that gave the causes.
void follow_waits(Trace& trace, std::vector<Explanation>& slowest, std::vector<Job> jobs);

}  // namespace tacho
