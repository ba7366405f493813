#include "analysis/summary/measures.hpp"

#include <array>
#include <cmath>

#include "analysis/wording/argument_text.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

struct TimeMeasure {
  std::string_view name;
  std::optional<Nanos> (*of)(const Scope&);  // gives nothing where it is not known
};

std::optional<Nanos> if_known(const Scope& scope, Nanos part) {
  return scope.off.unknown == 0 ? std::optional(part) : std::nullopt;
}

std::optional<Nanos> whole_time(const Scope& scope) { return scope.duration; }
std::optional<Nanos> unpreempted_time(const Scope& scope) { return scope.duration - scope.off.preempted; }

// The running time is known even where the time off the CPU cannot be divided.
std::optional<Nanos> running_time(const Scope& scope) {
  return scope.off.unknown == scope.off.unsplit ? std::optional(scope.duration - scope.off.total()) : std::nullopt;
}

constexpr auto kTimeMeasures = std::to_array<TimeMeasure>({
    {kTime, whole_time},
    {kUnpreempted, unpreempted_time},
    {"self", [](const Scope& scope) { return scope.restored ? std::nullopt : std::optional(scope.self); }},
    {"busy", [](const Scope& scope) { return std::optional(scope.duration - scope.off.idle); }},
    {"idle", [](const Scope& scope) { return std::optional(scope.off.idle); }},
    {"running", running_time},
    {"preempted", [](const Scope& scope) { return if_known(scope, scope.off.preempted); }},
    {"blocked", [](const Scope& scope) { return if_known(scope, scope.off.blocked); }},
    {"suspended", [](const Scope& scope) { return if_known(scope, scope.off.suspended); }},
});

// The counters of `count:` that are times.
constexpr std::array<std::string_view, 3> kClocks = {"cpu-time", "cpu-clock", "task-clock"};

}  // namespace

std::string argument_measure(std::string_view typed) {
  return std::string(typed.starts_with(kArgumentPrefix) ? "" : kArgumentPrefix).append(typed);
}

bool is_time_measure(std::string_view measure) {
  return std::ranges::find(kTimeMeasures, measure, &TimeMeasure::name) != kTimeMeasures.end();
}

std::string normalised_measure(std::string_view typed) {
  for (const TimeMeasure& measure : kTimeMeasures) {
    if (equal_ignoring_case(trim(typed), measure.name)) return std::string(measure.name);
  }
  return std::string(trim(typed));
}

MeasureGatherer::MeasureGatherer(const MeasureOptions& options, const std::vector<std::string>& counters)
    : options_(options), counters_(counters) {
  for (const TimeMeasure& measure : kTimeMeasures) {
    if (std::ranges::find(options.names, measure.name) == options.names.end()) continue;
    parts_.emplace_back(measure.of, &measures_.columns.emplace(measure.name, MeasureColumn{true}).first->second);
  }
  for (const std::string& name : options.names) {
    if (is_time_measure(name)) continue;
    const auto [column, is_new] = measures_.columns.try_emplace(argument_measure(name));
    if (is_new) arguments_.emplace_back(column->first.substr(kArgumentPrefix.size()), &column->second);
  }
  if (options.for_gates) counter_values_ = &measures_.columns[std::string(kValue)];
}

bool MeasureGatherer::wants(NameId row) {
  if (row >= wanted_.size()) wanted_.resize(row + std::size_t{1});
  std::optional<bool>& wanted = wanted_[row];
  if (!wanted) wanted = !options_.wants || options_.wants(row);
  return *wanted;
}

void MeasureGatherer::add_value(MeasureColumn& column, NameId row, Nanos time, Number value, Number repeated) {
  const MeasuredValues::Storage storage{column.is_duration, exact_capacity_for(row)};
  MeasuredValues& values = column[row];
  if (!options_.limits.empty() && values.count() == 0) {
    for (auto [limit, end] = options_.limits.equal_range(row); limit != end; ++limit)
      values.count_around(storage, limit->second);
  }
  values.add(storage, time, value, repeated);
}

void MeasureGatherer::add_part(MeasureColumn& column, PartOfTime part, NameId row, const Scope& scope) {
  const std::optional<Nanos> time = part(scope);
  if (!time) return;
  const Nanos repeated = scope.repeated.duration == 0
                             ? 0
                             : part({.duration = scope.repeated.duration, .off = scope.repeated.off}).value_or(0);
  add_value(column, row, scope.begin + scope.duration, static_cast<Number>(*time), static_cast<Number>(repeated));
}

void MeasureGatherer::add_slowly(NameId row, const Scope& scope) {
  if (!wants(row)) return;
  for (const CounterGain& gain : options_.for_gates ? scope.gains : std::span<const CounterGain>()) {
    const std::string& name = counters_[gain.counter];
    MeasureColumn& column = measures_.columns[name];
    column.is_duration = std::ranges::find(kClocks, name) != kClocks.end();
    add_value(column, row, scope.begin + scope.duration, static_cast<Number>(gain.amount),
              static_cast<Number>(gain.repeated));
  }
  // A thread's work for an async span has no duration of its own here, but its counters are the span's.
  if (scope.is_work()) return;
  for (const auto& [part, column] : parts_) add_part(*column, part, row, scope);
  for (const auto& [key, column] : arguments_) {
    const Argument* argument = find_argument(scope.args, key);
    if (argument != nullptr && argument->is_number() && !std::isnan(argument->as_number()))
      add_value(*column, row, scope.begin + scope.duration, argument->as_number());
  }
  if (!options_.for_gates || scope.off.preempted <= 0) return;
  add_part(measures_.with_preemption, whole_time, row, scope);
  add_part(measures_.without_preemption, unpreempted_time, row, scope);
}

void MeasureGatherer::add(const PlainRun& run) {
  if (options_.names.empty()) return;
  Scope scope;
  for (const Node& node : run.nodes()) {
    const DecodedChunk::Meaning& meaning = run.meaning_of(node);
    const bool is_recursive = run.may_recurse && recursion_.is_repeat(node, meaning.name);
    if (!wants(meaning.name)) continue;
    scope.site = meaning.site;
    scope.begin = node.time;
    scope.duration = node.duration;
    scope.self = node.self;
    scope.off.unknown = run.is_unknown ? scope.duration : 0;
    // Counting all of a recursive call as repeated gives the same total as taking it off the call around it.
    scope.repeated = is_recursive ? Repeated{scope.duration, scope.off} : Repeated();
    if (!arguments_.empty()) {
      (*run.chunk)->read_arguments(node, node_arguments_);
      scope.args = node_arguments_;
    }
    add_slowly(meaning.name, scope);
  }
}

void MeasureGatherer::add_counter_value(NameId row, Nanos time, Number value) {
  if (counter_values_ != nullptr && !std::isnan(value)) add_value(*counter_values_, row, time, value);
}

}  // namespace tacho
