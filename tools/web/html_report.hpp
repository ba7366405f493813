// `tacho report --html`: one page that needs nothing else, and whose size does not grow with the trace's length.
#pragma once

#include <optional>
#include <string>

#include "analysis/explain/explanation.hpp"
#include "tools/text/report.hpp"

namespace tacho {

// What the user asked for, which the page repeats.
struct PageRequest {
  std::string path;
  std::optional<std::string> thread;
  const Explanations& slowest;
  bool has_size_limit;  // not if the user has said how many rows to show
};

// Throws if this build cannot make the page.
void check_html_report();

// The report is one made with SummaryOptions::plots.
void write_report_html(Output& out, const ReportView& view, const PageRequest& request);

}  // namespace tacho
