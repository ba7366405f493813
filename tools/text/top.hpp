// The two forms of `tacho top`.
#pragma once

#include "analysis/live/monitor.hpp"
#include "tools/output/output.hpp"

namespace tacho {

// Leaves out rows so as to take no more than `lines`.
void print_live_figures(Output& out, const LiveFigures& figures, std::size_t lines);

// One line.
void write_live_figures(Output& out, const LiveFigures& figures);

}  // namespace tacho
