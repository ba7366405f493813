// What the HTML report takes from `tacho explain`.
#pragma once

#include "analysis/explain/explain.hpp"

namespace tacho {

// Explains the worst hitches in the chosen range and threads, or the slowest alone if there is none. It also makes the
// page's summary, in the same pass where it can.
Explanations slowest_in(Trace& trace, const SummaryOptions& chosen, Summary& summary);

}  // namespace tacho
