#include "tools/text/kernel_report.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/summary/largest.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/text.hpp"
#include "tools/output/table.hpp"
#include "tools/text/sample_report.hpp"

namespace tacho {
namespace {

constexpr std::size_t kListedInJson = 50;
constexpr std::size_t kShownPerScope = 5;
constexpr std::size_t kShownCallers = 4;
constexpr std::string_view kWholeTrace = "(whole trace)";

struct TimeTable {
  std::string_view key;
  const char* heading;
  ByName<TimedCount> KernelFigures::*figures;
};
constexpr std::array<TimeTable, 5> kTimeTables = {{
    {"syscalls", "System calls", &KernelFigures::system_calls},
    {"blocked_on", "Blocked on", &KernelFigures::blocked_on},
    {"blocked_in", "Blocked in", &KernelFigures::blocked_in},
    {"woken_by", "Woken by", &KernelFigures::woken_by},
    {"preempted_by", "Preempted by", &KernelFigures::preempted_by},
}};

auto weight_of(const TimedCount& sum) { return sum.time; }
auto weight_of(const FunctionSamples& samples) { return std::pair(samples.self, samples.total); }
auto weight_of(long double amount) { return amount; }

template <class Value>
auto heaviest(const ByName<Value>& table, std::size_t most) {
  return largest(table, most, [](const Value& value) { return weight_of(value); });
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) lines.push_back(take_until(text, "\n"));
  return lines;
}

bool is_whole(long double amount) { return std::trunc(amount) == amount && std::abs(amount) < 0x1p63L; }

void write_counts(JsonWriter& json, std::string_view key, const ByName<std::uint64_t>& counts) {
  json.object(key, [&] {
    for (const auto& [name, count] : counts) json.key(name).value(count);
  });
}

void write_time_table(JsonWriter& json, const TimeTable& table, const KernelFigures& figures) {
  json.array(table.key, [&] {
    for (const auto* row : heaviest(figures.*table.figures, table.key == "syscalls" ? SIZE_MAX : kListedInJson)) {
      json.object([&] {
        table.key == "blocked_in" ? json.values("stack", lines_of(row->first)) : json.member("name", row->first);
        json.member("count", row->second.count);
        json.member("total_ns", row->second.time);
        if (table.key == "syscalls") json.member("failures", row->second.failures);
      });
    }
  });
}

// A name, or the innermost functions of a stack.
std::string show_name_or_stack(std::string_view name) {
  std::string text;
  const std::vector<std::string_view> lines = lines_of(name);
  for (std::size_t i = 0; i < std::min(lines.size(), kShownCallers); ++i)
    text += (i > 0 ? " < " : "") + label(lines[i]);
  return text;
}

class FigurePrinter {
 public:
  FigurePrinter(Output& out, const KernelStats& stats, const std::vector<OrderedRow>& scopes, std::size_t most_rows)
      : out_(out), stats_(stats), scopes_(scopes), most_rows_(most_rows) {}

  // Prints each scope's heaviest rows under its name. `cells(const Value&)` gives the figures.
  template <class Value, class Cells>
  void print(Table::Cells headings, ByName<Value> KernelFigures::*member, const Cells& cells) const {
    Table table(std::move(headings));
    std::size_t shown = 0;
    const auto add = [&](std::string_view scope, const KernelFigures& figures, std::size_t most) {
      if ((figures.*member).empty() || shown >= most_rows_) return;
      table.add({label(scope)});
      for (const auto* entry : heaviest(figures.*member, most_rows_ == SIZE_MAX ? SIZE_MAX : most)) {
        Table::Cells row = cells(entry->second);
        row.insert(row.begin(), "  " + show_name_or_stack(entry->first));
        table.add(std::move(row));
        ++shown;
      }
    };
    add(kWholeTrace, stats_.whole, 2 * kShownPerScope);
    for (const OrderedRow& scope : scopes_) add(scope.label(), stats_.of_scope(scope.name), kShownPerScope);
    table.print(out_);
  }

 private:
  Output& out_;
  const KernelStats& stats_;
  const std::vector<OrderedRow>& scopes_;
  std::size_t most_rows_;
};

}  // namespace

void write_amount(JsonWriter& json, long double amount) {
  is_whole(amount) ? json.value(static_cast<std::int64_t>(amount)) : json.value(static_cast<double>(amount));
}

std::string show_amount(long double amount) {
  return is_whole(amount) && amount >= 0 ? show_count(static_cast<std::uint64_t>(amount))
                                         : fmt::format("{:.6g}", static_cast<double>(amount));
}

void write_derived_totals(JsonWriter& json, const KernelStats& stats, const KernelFigures& scope) {
  for (const auto& [name, whole] : stats.whole.derived) {
    const auto found = scope.derived.find(name);
    write_amount(json.key(name), found != scope.derived.end() ? found->second : 0);
  }
}

// A member is written only if the trace has data of its kind.
void write_kernel_figures(JsonWriter& json, const KernelStats& stats, const KernelFigures& figures) {
  write_samples(json, stats, figures);
  if (!stats.whole.functions.empty()) {
    json.array("hot_functions", [&] {
      for (const auto* row : heaviest(figures.functions, kListedInJson)) {
        json.object([&] {
          json.member("name", row->first);
          json.member("self_samples", row->second.self);
          json.member("samples", row->second.total);
        });
      }
    });
  }
  if (!stats.whole.events.empty()) write_counts(json, "kernel_events", figures.events);
  for (const TimeTable& table : kTimeTables) {
    if (!(stats.whole.*table.figures).empty()) write_time_table(json, table, figures);
  }
}

void write_kernel_totals(JsonWriter& json, const KernelStats& stats) {
  json.object("kernel", [&] {
    write_kernel_figures(json, stats, stats.whole);
    write_sampled_counters(json, stats);
    write_counts(json, "machine_events", stats.machine_events);
    json.values("notes", stats.problems);
  });
}

void print_kernel_figures(Output& out, const KernelStats& stats, const std::vector<OrderedRow>& scopes,
                          std::size_t most_rows) {
  const FigurePrinter printer(out, stats, scopes, most_rows);
  printer.print({"Hot functions", "Samples", "With callees"}, &KernelFigures::functions,
                [](const FunctionSamples& samples) {
                  return Table::Cells{show_count(samples.self), show_count(samples.total)};
                });
  for (const TimeTable& table : kTimeTables) {
    printer.print({table.heading, "Count", "Time", "Failed"}, table.figures, [](const TimedCount& sum) {
      return Table::Cells{show_count(sum.count), show_duration(sum.time),
                          sum.failures > 0 ? show_count(sum.failures) : ""};
    });
  }
  printer.print({"Counters by scope", "Total"}, &KernelFigures::derived,
                [](long double amount) { return Table::Cells{show_amount(amount)}; });
  const auto count_cell = [](std::uint64_t count) { return Table::Cells{show_count(count)}; };
  printer.print({"Samples", "Count"}, &KernelFigures::samples, count_cell);
  print_sampled_lines(out, stats, scopes, most_rows);
  printer.print({"Kernel events", "Count"}, &KernelFigures::events, count_cell);

  Table machine({"Kernel events of the whole machine", "Count"});
  for (const auto* row : heaviest(stats.machine_events, most_rows))
    machine.add({label(row->first), show_count(row->second)});
  machine.print(out);
}

}  // namespace tacho
