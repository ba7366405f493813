// The parts of `tacho report` that come from sampled counters.
#pragma once

#include "analysis/summary/kernel_stats.hpp"
#include "analysis/summary/ordering.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// Each writes members of the current object: a scope or the whole trace, and the whole trace.
void write_samples(JsonWriter& json, const KernelStats& stats, const KernelFigures& figures);
void write_sampled_counters(JsonWriter& json, const KernelStats& stats);

void print_sampled_lines(Output& out, const KernelStats& stats, const std::vector<OrderedRow>& scopes,
                         std::size_t most_rows);

}  // namespace tacho
