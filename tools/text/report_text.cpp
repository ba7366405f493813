#include <algorithm>
#include <set>

#include "analysis/gates/numbers.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/table.hpp"
#include "tools/output/values.hpp"
#include "tools/text/counter_report.hpp"
#include "tools/text/kernel_report.hpp"
#include "tools/text/report.hpp"
#include "tools/text/resources.hpp"
#include "tools/text/stalls.hpp"
#include "tools/text/track_report.hpp"

namespace tacho {
namespace {

constexpr std::size_t kDeepestIndent = 16;

std::string show_name(const OrderedRow& row) {
  std::string indent(2 * std::min(row.depth, kDeepestIndent), ' ');
  if (row.depth > kDeepestIndent) indent += fmt::format("[{}] ", row.depth);
  return indent + label(row.label());
}

std::string show_thread(const ThreadRow& thread) {
  return thread.folded > 0 ? show_count(thread.folded, "more finished thread") : label(thread.name);
}

class ReportPrinter {
 public:
  ReportPrinter(Output& out, const ReportView& view)
      : out_(out), view_(view), report_(view.report), trace_(view.input.trace()), counters_(report_.scope_counters) {}

  void print() {
    print_heading();
    if (view_.options.by_thread) {
      for (const ThreadRow& thread : report_.threads) {
        const std::string tid = thread.folded > 0 ? "" : fmt::format(" ({})", thread.tid);
        print_scopes(show_thread(thread) + tid + (shows_pid(thread) ? fmt::format(" of pid {}", thread.pid) : ""),
                     thread.scopes, true);
      }
    } else {
      view_.options.tree ? print_scopes("Scope", report_.tree, true) : print_scopes("Scope", report_.scopes, true);
    }
    print_scopes("Frame", report_.frames, false);
    print_tracks(out_, view_);
    print_argument_figures();
    print_stall_rows(out_, trace_, report_.stalls, view_.most_rows);
    print_resources(out_, view_);
    print_counters();
    print_threads();
    const bool by_scope = !report_.kernel.scopes.empty();
    print_kernel_figures(out_, report_.kernel,
                         by_scope ? view_.ordering.rows(report_.scopes) : std::vector<OrderedRow>(), view_.most_rows);
    print_notes();
  }

 private:
  [[nodiscard]] bool shows_pid(const ThreadRow& thread) const {
    return thread.folded == 0 && trace_.recordings().size() > 1;
  }

  void print_fleet() {
    std::set<std::string_view> hosts;
    std::map<EndingKind, std::uint64_t> endings;
    Nanos total = 0;
    for (const Recording& recording : trace_.recordings()) {
      hosts.insert(recording.host);
      ++endings[recording.ending];
      total = OffCpu::add_capped(total, end_of(recording) - start_of(recording));
    }
    out_.print("{} on {}, {} in all, endings:", show_count(trace_.recordings().size(), "recording"),
               show_count(hosts.size(), "host"), show_duration(total));
    for (const auto& [ending, count] : endings)
      out_.print("{} {} {}", ending == endings.begin()->first ? "" : ",", show_count(count), name_of(ending));
    out_.write('\n');
  }

  void print_heading() {
    constexpr std::size_t kMostListedRecordings = 8;
    if (trace_.has_several_files() && trace_.recordings().size() > kMostListedRecordings) {
      print_fleet();
    } else {
      for (const Recording& recording : trace_.recordings()) {
        out_.print(
            "{}, {}, ending: {}\n",
            trace_.has_several_files() ? printable(process_label(trace_, recording)) : label(process_label(recording)),
            show_duration(end_of(recording) - start_of(recording)), std::string(name_of(recording.ending)));
      }
    }
    if (!view_.selection.empty()) out_.print("{}\n", printable(view_.selection));
    if (report_.scopes.names().empty()) out_.write("\nNo scopes.\n");
  }

  template <class Rows, class Cells>
  void print_table(Table::Cells headings, const Rows& rows, Cells cells) {
    Table table(std::move(headings));
    std::size_t shown = 0;
    for (auto row = rows.begin(); row != rows.end() && shown < view_.most_rows; ++row, ++shown) table.add(cells(*row));
    table.print(out_);
    if (shown < rows.size()) out_.print("{}\n", more_rows(rows.size() - shown));
  }

  void add_parts(Table::Cells& cells, const TimeParts& parts) {
    const bool splits = report_.known.splits();
    const auto show = [&](std::optional<Nanos> part, bool has_column) {
      if (!part) return std::string(has_column ? "-" : "");
      return *part == 0 ? "0" : show_duration(part);
    };
    const auto if_any = [](Nanos part) { return part > 0 ? show_duration(part) : ""; };
    const auto marked = [&](std::optional<Nanos> part, const std::string& text) {
      return (parts.estimated && part > 0 ? "~" : "") + text;
    };
    estimated_ |= parts.estimated;
    cells.insert(cells.end(),
                 {show(parts.running, report_.known.any()), marked(parts.preempted, show(parts.preempted, splits)),
                  marked(report_.known.switches ? 0 : parts.blocked, show(parts.blocked, splits)),
                  marked(parts.off_cpu, if_any(parts.off_cpu)), if_any(parts.suspended),
                  report_.known.any() ? if_any(parts.unknown - parts.off_cpu) : "",
                  parts.page_faults > 0 ? show_count(static_cast<std::uint64_t>(*parts.page_faults)) : ""});
  }

  template <class Rows>
  void print_scopes(const std::string& title, const Rows& tree, bool scopes) {
    Table::Cells headings = {title,     "Count",   "Open",      "Total",   "Self",    "p50",
                             "p99",     "p99.9",   "Max",       "Idle",    "Running", "Preempted",
                             "Blocked", "Off CPU", "Suspended", "Unknown", "Faults"};
    // If the trace cannot divide time into running and waiting, show a counted clock as the running time.
    const std::vector<ScopeCounters::Counter>& counters = report_.scope_counters.counters();
    const auto clock = std::ranges::find(counters, true, &ScopeCounters::Counter::is_time);
    const bool shows_clock = scopes && !report_.known.any() && clock != counters.end();
    if (shows_clock) headings.push_back(fmt::format("Running ({})", label(clock->name)));
    std::vector<OrderedRow> rows = view_.ordering.rows(tree);
    if (!report_.tracks.rows.empty())
      std::erase_if(rows, [&](const OrderedRow& row) { return view_.track_of(row.name).has_value(); });
    print_table(headings, rows, [&](const OrderedRow& row) {
      const ScopeStats& stats = *row.stats;
      restored_ |= stats.details().restored > 0;
      const auto if_any = [&](Nanos sum) { return stats.count() > 0 ? show_duration(sum) : "-"; };
      Table::Cells cells = {show_name(row),
                            show_count(stats.count()),
                            scopes && stats.details().open > 0 ? show_count(stats.details().open) : "",
                            if_any(stats.total),
                            scopes ? (stats.details().restored > 0 ? "<" : "") + if_any(stats.self) : "",
                            show_duration(stats.percentile(50)),
                            show_duration(stats.percentile(99)),
                            show_duration(stats.percentile(99.9)),
                            show_duration(stats.percentile(100)),
                            stats.details().off.idle > 0 ? show_duration(stats.details().off.idle) : ""};
      add_parts(cells, stats.count() > 0 ? parts_of(stats.total, stats.details().off, report_.known) : TimeParts());
      if (shows_clock) cells.push_back(counters_.show_total(stats, static_cast<std::size_t>(clock - counters.begin())));
      return cells;
    });
    if (scopes) counters_.print(out_, rows, view_.most_rows, show_name);
  }

  void print_argument_figures() {
    for (const auto& entry : report_.measures.columns) {
      const MeasureColumn& column = entry.second;
      if (column.rows.empty()) continue;
      std::vector<OrderedRow> rows = view_.ordering.rows(report_.scopes);
      std::ranges::copy(view_.ordering.rows(report_.frames), std::back_inserter(rows));
      std::erase_if(rows, [&](const OrderedRow& row) { return column.find(row.name) == nullptr; });
      const std::string title = "Argument " + label(entry.first.substr(kArgumentPrefix.size()));
      print_table({title, "Values", "Total", "Mean", "Min", "Max"}, rows, [&](const OrderedRow& row) {
        const MeasuredValues& values = *column.find(row.name);
        return Table::Cells{show_name(row),
                            show_count(values.count()),
                            show_in_unit(values.sum(), ""),
                            show_in_unit(values.mean(), ""),
                            show_in_unit(values.at_rank(1).top, ""),
                            show_in_unit(values.at_rank(values.count()).top, "")};
      });
    }
  }

  void print_counters() {
    const auto show = [](const std::optional<Argument>& value) {
      if (!value) return std::string("-");
      return storage_of(value->type) == FieldStorage::fixed ? fmt::format("{:.6g}", value->as_double())
                                                            : show_value(*value);
    };
    print_table({"Counter", "Values", "Min", "Mean", "Max", "Last", "Total", "Unit"}, report_.counters,
                [&](const CounterRow& row) {
                  const CounterStats& stats = row.stats;
                  return Table::Cells{label(row.label),
                                      show_count(stats.count),
                                      show(stats.least),
                                      show(stats.mean()),
                                      show(stats.greatest),
                                      show(stats.last),
                                      stats.additive ? show_amount(stats.sum) : "",
                                      row.name.variant.empty() ? "" : label(row.name.variant)};
                });
    print_table({"Instant", "Count"}, report_.instants, [&](const auto& entry) {
      return Table::Cells{label(trace_.label(entry.first)), show_count(entry.second)};
    });
  }

  void print_threads() {
    const Table::Cells headings = {"Thread",  "Pid",       "Tid",     "Scopes", "Running",     "Preempted", "Blocked",
                                   "Off CPU", "Suspended", "Unknown", "Faults", "Preemptions", "Sleeps"};
    print_table(headings, report_.threads, [&](const ThreadRow& thread) {
      const TimeParts parts = thread.parts(report_.known);
      Table::Cells cells = {show_thread(thread), shows_pid(thread) ? std::to_string(thread.pid) : "",
                            thread.folded > 0 ? "" : std::to_string(thread.tid), show_count(thread.scope_count)};
      add_parts(cells, parts);
      if (parts.blocked)
        cells.insert(cells.end(), {show_count(thread.time.preemptions), show_count(thread.time.sleeps)});
      return cells;
    });
  }

  void print_notes() {
    std::vector<std::string> notes = view_.notes_on_selection();
    if (estimated_)
      notes.emplace_back("~ includes an estimate: how much of the threads' measured waiting fell in these scopes.");
    std::ranges::move(notes_on_tracks(view_), std::back_inserter(notes));
    notes.insert(notes.end(), counters_.notes().begin(), counters_.notes().end());
    if (restored_) notes.emplace_back("< includes inner scopes that are no longer in the trace.");
    for (const std::string& damage : trace_.damage())
      notes.push_back((trace_.has_several_files() ? "A" : "The") + (" file is damaged: " + damage));
    for (std::string& caveat : view_.input.caveats()) notes.push_back(std::move(caveat));
    notes.insert(notes.end(), report_.kernel.problems.begin(), report_.kernel.problems.end());
    if (!report_.known.any() && report_.scope_counters.counters().empty()) {
      notes.emplace_back(
          "Running and waiting time are not recorded. THREAD_TIMES, which is on unless TACHO_COLLECT removes it, gives "
          "them.");
    }
    if (!notes.empty()) out_.write('\n');
    for (const std::string& note : notes) out_.print("{}\n", printable(note));
  }

  Output& out_;
  const ReportView& view_;
  const Summary& report_;
  const Trace& trace_;
  CounterPrinter counters_;
  bool estimated_ = false;
  bool restored_ = false;
};

}  // namespace

void print_report(Output& out, const ReportView& view) { ReportPrinter(out, view).print(); }

}  // namespace tacho
