// Gathers a run's values in one pass.
#pragma once

#include "analysis/gates/run.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

// Fills in the run's subjects. Those of the warm-up are there too, but without what began before `warm`.
void collect_values(Trace& trace, const RunOptions& options, Nanos warm, Run& run);

// Whether it is the time, or a part of it such as "self".
bool is_time_measure(std::string_view measure);

}  // namespace tacho
