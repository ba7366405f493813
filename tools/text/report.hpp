// The two forms of `tacho report`.
#pragma once

#include "analysis/summary/ordering.hpp"
#include "analysis/summary/summary.hpp"
#include "tools/input.hpp"
#include "tools/output/output.hpp"

namespace tacho {

struct ReportView {
  Input& input;
  const Summary& report;
  const SummaryOptions& options;
  const Ordering& ordering;
  std::size_t most_rows;  // of each table
};

void print_report(Output& out, const ReportView& view);
void write_report_json(Output& out, const ReportView& view);

}  // namespace tacho
