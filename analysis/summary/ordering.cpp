#include "analysis/summary/ordering.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "platform/text.hpp"

namespace tacho {
namespace {

struct SortKey {
  const char* name;
  Nanos (*measure)(const ScopeStats&);
};

template <unsigned kPerMille>
Nanos percentile(const ScopeStats& stats) {
  return stats.percentile(kPerMille / 10.0).value_or(-1);
}

constexpr std::array<SortKey, 19> kSortKeys = {{
    {"total", [](const ScopeStats& stats) { return stats.total; }},
    {"self", [](const ScopeStats& stats) { return stats.self; }},
    {"count", [](const ScopeStats& stats) { return static_cast<Nanos>(stats.count()); }},
    {"open", [](const ScopeStats& stats) { return static_cast<Nanos>(stats.details().open); }},
    {"mean", [](const ScopeStats& stats) { return stats.mean().value_or(-1); }},
    {"min", percentile<0>},
    {"p50", percentile<500>},
    {"p90", percentile<900>},
    {"p99", percentile<990>},
    {"p99.9", percentile<999>},
    {"max", percentile<1000>},
    {"busy", [](const ScopeStats& stats) { return stats.total - stats.details().off.idle; }},
    {"idle", [](const ScopeStats& stats) { return stats.details().off.idle; }},
    {"running", [](const ScopeStats& stats) { return stats.total - stats.details().off.total(); }},
    {"preempted", [](const ScopeStats& stats) { return stats.details().off.preempted; }},
    {"blocked", [](const ScopeStats& stats) { return stats.details().off.blocked; }},
    {"suspended", [](const ScopeStats& stats) { return stats.details().off.suspended; }},
    {"unknown", [](const ScopeStats& stats) { return stats.details().off.unknown; }},
    {"name", [](const ScopeStats& /*stats*/) { return Nanos{0}; }},  // ties go by name
}};

using NamedMeasure = std::pair<std::string, Ordering::Measure>;

// What was not measured comes last, the longest first.
double unmeasured(const ScopeStats& stats) { return -1 / (1 + static_cast<double>(stats.total)); }

std::vector<NamedMeasure> counter_measures(const Summary& report) {
  const ScopeCounters& counters = report.scope_counters;
  std::vector<NamedMeasure> measures;
  for (std::size_t index = 0; index < counters.counters().size(); ++index) {
    const std::string& name = counters.counters()[index].name;
    measures.emplace_back(name, [&counters, index](NameId /*scope*/, const ScopeStats& stats) {
      const CounterFigures figures = counters.figures(stats, index);
      return figures.counted > 0 ? static_cast<double>(figures.total.value_or(figures.at_least)) : unmeasured(stats);
    });
    measures.emplace_back(name + "/call", [&counters, index](NameId /*scope*/, const ScopeStats& stats) {
      return counters.figures(stats, index).per_call.value_or(unmeasured(stats));
    });
  }
  for (const ScopeCounters::Ratio& ratio : counters.ratios()) {
    measures.emplace_back(ratio.name, [&counters, &ratio](NameId /*scope*/, const ScopeStats& stats) {
      return counters.figure(stats, ratio).value.value_or(unmeasured(stats));
    });
  }
  const auto add_sampled = [&](const std::string& name) {
    measures.emplace_back("sample:" + name, [&report, &name](NameId scope, const ScopeStats& /*stats*/) {
      return static_cast<double>(report.kernel.of_scope(scope).samples_of(name));
    });
  };
  for (const auto& entry : report.kernel.sampled) add_sampled(entry.first);
  for (const auto& entry : report.kernel.whole.samples) {
    if (!report.kernel.sampled.contains(entry.first)) add_sampled(entry.first);
  }
  for (const auto& entry : report.kernel.whole.derived) {
    measures.emplace_back(entry.first, [&report, &entry](NameId scope, const ScopeStats& /*stats*/) {
      const ByName<long double>& totals = report.kernel.of_scope(scope).derived;
      const auto found = totals.find(entry.first);
      return found != totals.end() && !std::isnan(found->second) ? static_cast<double>(found->second) : 0;
    });
  }
  return measures;
}

constexpr std::string_view kPerCall = "/call";

bool is_spelling_of(std::string_view typed, const std::string& name) {
  return equal_ignoring_case(typed, name) || equal_ignoring_case(typed, name + "_ns");
}

// The total or the mean of a numeric argument, if any scope has it.
Ordering::Measure measure_of_argument(const Summary& report, std::string_view key) {
  const auto column = report.measures.columns.find(argument_to_sort_by(key).value_or(""));
  if (column == report.measures.columns.end() || column->second.rows.empty()) return nullptr;
  return [&rows = column->second, per_call = trim(key).ends_with(kPerCall)](NameId scope, const ScopeStats& /*stats*/) {
    const MeasuredValues* values = rows.find(scope);
    const Number figure = values == nullptr ? NAN : per_call ? values->mean() : values->sum();
    return std::isnan(figure) ? std::numeric_limits<double>::lowest() : static_cast<double>(figure);
  };
}

// What the key may stand for, the likeliest first: a counter has several spellings, and may be counted or sampled.
std::vector<std::string> meanings_of(std::string_view key) {
  const std::string typed(key);
  if (matches("p999", key) || matches("p999_ns", key)) return {"p99.9"};
  if (matches("sample:*", key)) return {typed, "sample:" + counter_name(key.substr(key.find(':') + 1))};
  if (matches("count:*", key)) key.remove_prefix(key.find(':') + 1);
  if (matches("*/call", key)) return {typed, counter_name(key.substr(0, key.rfind('/'))) + "/call"};
  return {typed, counter_name(key), "sample:" + counter_name(key)};
}

}  // namespace

std::optional<std::string> argument_to_sort_by(std::string_view key) {
  key = trim(key);
  const std::string meaning = meanings_of(key).front();
  const auto is_meant = [&](const SortKey& each) { return is_spelling_of(meaning, each.name); };
  if (std::ranges::any_of(kSortKeys, is_meant) || matches("sample:*", key) || matches("count:*", key))
    return std::nullopt;
  return argument_measure(key.substr(0, key.size() - (key.ends_with(kPerCall) ? kPerCall.size() : 0)));
}

std::vector<std::string> sort_keys() {
  std::vector<std::string> keys;
  keys.reserve(kSortKeys.size());
  for (const SortKey& key : kSortKeys) keys.emplace_back(key.name);
  return keys;
}

Ordering::Ordering(const Trace& trace, const Summary& report, const std::string& key) : trace_(trace) {
  std::vector<NamedMeasure> measures = counter_measures(report);
  for (const SortKey& each : kSortKeys) {
    measures.emplace_back(each.name, [&each](NameId /*scope*/, const ScopeStats& stats) {
      return static_cast<double>(each.measure(stats));
    });
  }
  for (const std::string& meaning : meanings_of(trim(key))) {
    for (const auto& [name, measure] : measures) {
      if (!is_spelling_of(meaning, name)) continue;
      measure_ = measure;
      return;
    }
  }
  measure_ = measure_of_argument(report, key);
  if (measure_) return;
  std::string known;
  std::rotate(measures.begin(), measures.end() - kSortKeys.size(), measures.end());
  for (const NamedMeasure& each : measures) known += (known.empty() ? "" : ", ") + each.first;
  throw std::runtime_error("--sort: '" + key + "' is not one of " + known + ", nor the key of a numeric argument");
}

std::vector<OrderedRow> Ordering::rows(const ScopeTable& table, std::size_t most) const {
  std::vector<std::pair<double, NameId>> order;
  for (const NameId name : table.names()) {
    const ScopeStats& stats = *table.find(name);
    if (stats.count() + stats.details().open > 0) order.emplace_back(measure_(name, stats), name);
  }
  const auto comes_first = [&](const auto& a, const auto& b) {
    return a.first != b.first ? a.first > b.first : trace_.names().is_before(a.second, b.second);
  };
  if (most < order.size()) {
    std::nth_element(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(most), order.end(), comes_first);
    order.resize(most);
  }
  std::sort(order.begin(), order.end(), comes_first);
  std::vector<OrderedRow> rows;
  rows.reserve(order.size());
  for (const auto& [measure, name] : order) rows.push_back({name, 0, table.find(name), &trace_.names()});
  return rows;
}

std::vector<OrderedRow> Ordering::rows(const CallTree<ScopeStats>& tree) const {
  constexpr std::uint32_t kRoot = CallTree<ScopeStats>::kRoot;
  struct Entry {
    std::uint32_t parent;
    std::uint32_t node;
    double measure;
  };
  const auto& nodes = tree.nodes();
  std::vector<bool> needed(nodes.size());
  std::vector<Entry> entries;
  for (auto node = static_cast<std::uint32_t>(nodes.size()); node-- > 0;) {
    const auto& [parent, name, stats] = nodes[node];
    if (!needed[node] && stats.count() + stats.details().open == 0) continue;
    if (parent != kRoot) needed[parent] = true;
    entries.push_back({parent, node, measure_(name, stats)});
  }
  // Siblings are neighbours, and the last of them is the first to be shown.
  std::sort(entries.begin(), entries.end(), [&](const Entry& a, const Entry& b) {
    if (a.parent != b.parent || a.measure != b.measure)
      return std::tie(a.parent, a.measure) < std::tie(b.parent, b.measure);
    return trace_.names().is_before(nodes[b.node].name, nodes[a.node].name);
  });

  // No recursion, since a tree may be a million deep.
  std::vector<std::pair<const Entry*, std::size_t>> pending;
  const auto queue_children = [&](std::uint32_t parent, std::size_t depth) {
    auto at = std::partition_point(entries.begin(), entries.end(), [&](const Entry& e) { return e.parent < parent; });
    for (; at != entries.end() && at->parent == parent; ++at) pending.emplace_back(&*at, depth);
  };
  std::vector<OrderedRow> rows;
  for (queue_children(kRoot, 0); !pending.empty();) {
    const auto [entry, depth] = pending.back();
    pending.pop_back();
    const auto& node = nodes[entry->node];
    rows.push_back({node.name, depth, &node.value, &trace_.names()});
    if (needed[entry->node]) queue_children(entry->node, depth + 1);
  }
  return rows;
}

}  // namespace tacho
