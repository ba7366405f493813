// The parts of `tacho report` that come from tracepoints and samples.
#pragma once

#include "analysis/summary/kernel_stats.hpp"
#include "analysis/summary/ordering.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// Each writes members of the current object: a scope's `counters`, the scope, and the report.
void write_derived_totals(JsonWriter& json, const KernelStats& stats, const KernelFigures& scope);
void write_kernel_figures(JsonWriter& json, const KernelStats& stats, const KernelFigures& figures);
void write_kernel_totals(JsonWriter& json, const KernelStats& stats);

void print_kernel_figures(Output& out, const KernelStats& stats, const std::vector<OrderedRow>& scopes,
                          std::size_t most_rows);

// A sum of a counter's values, exact where they were whole.
void write_amount(JsonWriter& json, long double amount);
std::string show_amount(long double amount);

}  // namespace tacho
