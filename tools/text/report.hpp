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
  std::size_t most_rows;       // of each table
  std::string selection = {};  // a sentence that says what --where chose

  // For a row of scopes. Absent unless it is of the spans on a track.
  [[nodiscard]] std::optional<std::string_view> track_of(NameId row) const {
    const RowGroup* group = find_group(report.groups, row);
    const Name name = input.trace().names()[group != nullptr ? group->name : row];
    return name.kind == NameKind::span ? std::optional(name.variant) : std::nullopt;
  }

  // What the user should know about the result of --where and --by.
  [[nodiscard]] std::vector<std::string> notes_on_selection() const {
    if (options.selection.empty()) return {};
    return selection_notes(options.selection, report.groups,
                           !report.scopes.names().empty() || !report.frames.names().empty());
  }
};

void print_report(Output& out, const ReportView& view);
void write_report_json(Output& out, const ReportView& view);

}  // namespace tacho
