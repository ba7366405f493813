// The stalls of `tacho report`.
#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/table.hpp"
#include "tools/text/stalls.hpp"

namespace tacho {
namespace {

struct NamedRow {
  StallRow sum;
  NamedStall longest;
};

// A row stands for waits on any number of mutexes, children or threads.
Stall without_id(Stall stall) {
  stall.object_id = 0;
  return stall;
}

// Rows that read the same become one. Those outside any scope come last, since most are threads with nothing to do.
std::vector<NamedRow> name_rows(const Trace& trace, const StallRows& rows) {
  StallStacks stacks(trace);
  std::map<std::tuple<std::optional<NameId>, std::string, std::string>, NamedRow> merged;
  for (const auto& [key, row] : rows.rows()) {
    NamedStall longest = stacks.name(row.longest);
    NamedRow& named = merged[{longest.scope, show_wait(without_id(longest)), show_callers(longest, 1)}];
    if (named.sum.count == 0 || longest.duration() > named.longest.duration()) named.longest = std::move(longest);
    named.sum.add(row);
  }
  std::vector<NamedRow> sorted;
  sorted.reserve(merged.size());
  for (auto& [key, row] : merged) sorted.push_back(std::move(row));
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const NamedRow& row) { return std::pair(row.longest.scope.has_value(), row.sum.total); });
  return sorted;
}

}  // namespace

void print_stall_rows(Output& out, const Trace& trace, const StallRows& rows, std::size_t most) {
  const std::vector<NamedRow> named = name_rows(trace, rows);
  Table table({"Stalls", "Count", "Total", "Max"});
  bool estimated = false;
  for (const NamedRow& row : std::span(named).first(std::min(most, named.size()))) {
    const NamedStall& stall = row.longest;
    const std::string caller = show_callers(stall, 1);
    const std::string about = row.sum.exact ? "" : "~";
    estimated |= !row.sum.exact;
    table.add({label(stall.scope_label.value_or("(no scope)")) + ": " + show_wait(without_id(stall)) +
                   (caller.empty() ? "" : ", from " + caller),
               show_count(row.sum.count), about + show_duration(row.sum.total),
               about + show_duration(stall.duration())});
  }
  table.print(out);
  if (named.size() > most) out.print("{}\n", more_rows(named.size() - most));
  if (estimated)
    out.write("~ counts from the last sign that the thread ran before a stall to the first one after it.\n");
}

void write_stall_rows(JsonWriter& json, const Trace& trace, const StallRows& rows) {
  json.array("stalls", [&] {
    for (const NamedRow& row : name_rows(trace, rows)) {
      json.object([&] {
        json.member("scope", row.longest.scope_label);
        json.member("count", row.sum.count);
        json.member("total_ns", row.sum.total);
        json.member("max_ns", row.longest.duration());
        json.member("max_ts", row.longest.from);
        json.member("estimated", !row.sum.exact);
        write_wait(json, row.longest);
      });
    }
  });
}

}  // namespace tacho
