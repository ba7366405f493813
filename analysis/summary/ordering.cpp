#include "analysis/summary/ordering.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>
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

bool has_scopes(const ScopeStats& stats) { return stats.count() + stats.details().open > 0; }

// For each node, whether anything was counted in it or below it.
std::vector<bool> used_nodes(const CallTree<ScopeStats>& tree) {
  std::vector<bool> used(tree.nodes().size());
  for (std::size_t node = used.size(); node-- > 0;) {
    const auto& [parent, name, stats] = tree.nodes()[node];
    used[node] = used[node] || has_scopes(stats);
    if (used[node] && parent != CallTree<ScopeStats>::kRoot) used[parent] = true;
  }
  return used;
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

std::size_t Ordering::count(const CallTree<ScopeStats>& tree) { return std::ranges::count(used_nodes(tree), true); }

std::size_t Ordering::count(const ScopeTable& table) {
  return std::ranges::count_if(table.names(), [&](NameId name) { return has_scopes(*table.find(name)); });
}

void Ordering::keep_largest(std::vector<Candidate>& candidates, std::size_t most) const {
  const auto comes_first = [&](const Candidate& a, const Candidate& b) {
    return a.measure != b.measure ? a.measure > b.measure : trace_.names().is_before(a.name, b.name);
  };
  if (most < candidates.size()) {
    std::nth_element(candidates.begin(), candidates.begin() + static_cast<std::ptrdiff_t>(most), candidates.end(),
                     comes_first);
    candidates.resize(most);
  }
  std::sort(candidates.begin(), candidates.end(), comes_first);
}

std::vector<OrderedRow> Ordering::rows(const ScopeTable& table, std::size_t most) const {
  std::vector<Candidate> order;
  for (const NameId name : table.names()) {
    if (const ScopeStats& stats = *table.find(name); has_scopes(stats))
      order.push_back({measure_(name, stats), name, 0});
  }
  keep_largest(order, most);
  std::vector<OrderedRow> rows;
  rows.reserve(order.size());
  for (const Candidate& row : order) rows.push_back({row.name, 0, table.find(row.name), &trace_.names()});
  return rows;
}

std::vector<OrderedRow> Ordering::rows(const CallTree<ScopeStats>& tree, std::size_t most) const {
  // The children of each node form a linked list. The outermost nodes are the children of one further node.
  const auto& nodes = tree.nodes();
  const auto top = static_cast<std::uint32_t>(nodes.size());
  std::vector<std::uint32_t> first_child(nodes.size() + 1, top);
  std::vector<std::uint32_t> next_sibling(nodes.size());
  const std::vector<bool> used = used_nodes(tree);
  for (std::uint32_t node = 0; node < top; ++node) {
    if (used[node]) next_sibling[node] = std::exchange(first_child[std::min(nodes[node].parent, top)], node);
  }

  // No recursion, since a tree may be a million deep.
  std::vector<OrderedRow> rows;
  std::vector<std::pair<std::uint32_t, std::size_t>> pending;  // nodes and their depths; the last is the next row
  std::vector<Candidate> children;
  const auto queue_children = [&](std::uint32_t parent, std::size_t depth) {
    children.clear();
    for (std::uint32_t child = first_child[parent]; child != top; child = next_sibling[child])
      children.push_back({measure_(nodes[child].name, nodes[child].value), nodes[child].name, child});
    keep_largest(children, most - rows.size());
    for (auto child = children.rbegin(); child != children.rend(); ++child) pending.emplace_back(child->node, depth);
  };
  for (queue_children(top, 0); !pending.empty() && rows.size() < most;) {
    const auto [node, depth] = pending.back();
    pending.pop_back();
    rows.push_back({nodes[node].name, depth, &nodes[node].value, &trace_.names()});
    queue_children(node, depth + 1);
  }
  return rows;
}

}  // namespace tacho
