#include "tools/text/counter_report.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "tools/output/table.hpp"

namespace tacho {
namespace {

std::string show_per_call(const CounterFigures& figures, bool is_time) {
  if (!figures.per_call) return "-";
  const double amount = std::min(*figures.per_call, 0x1p62);
  const char* mark = figures.estimated ? "~" : "";
  if (is_time) return mark + show_duration(std::llround(amount));
  return mark +
         (amount < 100 ? fmt::format("{:.3g}", amount) : show_count(static_cast<std::uint64_t>(std::round(amount))));
}

std::string show_ratio(const ScopeCounters::RatioFigure& figure, bool is_share) {
  if (!figure.value) return "-";
  return fmt::format("{}{:.2f}{}", figure.estimated ? "~" : "", *figure.value * (is_share ? 100 : 1),
                     is_share ? "%" : "");
}

}  // namespace

void write_scope_counters(JsonWriter& json, const ScopeCounters& counters, const ScopeStats& stats,
                          const std::function<void()>& write_other_totals) {
  std::vector<std::pair<std::string_view, CounterFigures>> all;
  std::vector<std::string_view> estimated;
  for (const ScopeCounters::Counter& counter : counters.counters()) {
    all.emplace_back(counter.name, counters.figures(stats, all.size()));
    if (all.back().second.estimated) estimated.emplace_back(counter.name);
  }
  const auto write_each = [&](auto CounterFigures::*member) {
    for (const auto& [name, figures] : all) json.key(name).value(figures.*member);
  };
  json.object("counters", [&] {
    write_each(&CounterFigures::total);
    write_other_totals();
  });
  json.object("counted", [&] { write_each(&CounterFigures::counted); });
  if (all.empty()) return;

  json.object("per_call", [&] { write_each(&CounterFigures::per_call); });
  json.object("ratios", [&] {
    for (const ScopeCounters::Ratio& ratio : counters.ratios()) {
      const ScopeCounters::RatioFigure figure = counters.figure(stats, ratio);
      json.key(ratio.name).value(figure.value);
      if (figure.estimated) estimated.emplace_back(ratio.name);
    }
  });
  json.values("estimated_counters", estimated);
  json.object("counter_reasons", [&] {
    for (const auto& entry : all) {
      if (!entry.second.total) json.key(entry.first).value(entry.second.reason);
    }
  });
}

void CounterPrinter::note(std::string text) {
  if (std::ranges::find(notes_, text) == notes_.end()) notes_.push_back(std::move(text));
}

std::string CounterPrinter::show_total(const ScopeStats& stats, std::size_t counter) {
  const CounterFigures figures = counters_.figures(stats, counter);
  const bool partial = !figures.total && figures.counted > 0;
  if (!figures.total && stats.countable() > 0) {
    note(fmt::format("{} where a scope has no count: {}.", partial ? "> marks a lower bound," : "- stands",
                     figures.reason));
  }
  if (figures.counted == 0) return "-";
  if (figures.estimated) note("~ marks a counter's estimate: it took turns on the PMU with others, and is scaled up.");
  const std::uint64_t amount = figures.total.value_or(figures.at_least);
  return fmt::format("{}{}{}", partial ? ">" : "", figures.estimated ? "~" : "",
                     counters_.counters()[counter].is_time
                         ? show_duration(static_cast<Nanos>(std::min<std::uint64_t>(amount, INT64_MAX)))
                         : show_count(amount));
}

// A counter that the machine refused has no column: the trace's sources say why.
void CounterPrinter::print(Output& out, const std::vector<OrderedRow>& rows, std::size_t most_rows,
                           const std::function<std::string(const OrderedRow&)>& label_of) {
  const std::vector<ScopeCounters::Counter>& counters = counters_.counters();
  const auto is_shown = [&](std::size_t counter) { return counters[counter].refusal.empty(); };
  std::vector<std::size_t> shown;
  Table::Cells headings = {"Counted scope"};
  for (std::size_t counter = 0; counter < counters.size(); ++counter) {
    if (!is_shown(counter)) continue;
    shown.push_back(counter);
    headings.insert(headings.end(), {label(counters[counter].name), "/call"});
  }
  if (shown.empty()) return;
  std::vector<ScopeCounters::Ratio> ratios = counters_.ratios();
  std::erase_if(ratios, [&](const auto& ratio) { return !is_shown(ratio.above) || !is_shown(ratio.below); });
  for (const ScopeCounters::Ratio& ratio : ratios) headings.push_back(ratio.name);

  Table table(std::move(headings));
  const bool is_tree = std::ranges::any_of(rows, [](const OrderedRow& row) { return row.depth > 0; });
  std::size_t added = 0;
  for (const OrderedRow& row : rows) {
    if (row.stats->details().counters.empty() && !is_tree) continue;
    if (added++ == most_rows) break;
    Table::Cells cells = {label_of(row)};
    for (const std::size_t counter : shown) {
      cells.insert(cells.end(), {show_total(*row.stats, counter),
                                 show_per_call(counters_.figures(*row.stats, counter), counters[counter].is_time)});
    }
    for (const ScopeCounters::Ratio& ratio : ratios)
      cells.push_back(show_ratio(counters_.figure(*row.stats, ratio), ratio.is_share));
    table.add(std::move(cells));
  }
  table.print(out);
  if (added == 0 && !rows.empty()) note("No scope has a count. Does TACHO_COUNTED fit a name or a category?");
}

}  // namespace tacho
