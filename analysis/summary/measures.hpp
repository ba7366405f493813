// Values that a summary gathers only on request, beside the durations: parts of each scope's time, numeric arguments,
// and counters.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>

#include "analysis/summary/measured_values.hpp"
#include "analysis/summary/scope_stats.hpp"

namespace tacho {

constexpr std::string_view kTime = "time";
constexpr std::string_view kUnpreempted = "unpreempted";  // the time less any known wait for a CPU
constexpr std::string_view kValue = "value";              // of a counter

// The measure of a numeric argument is its key after this prefix. Users need the prefix only where the key is also the
// name of another measure.
constexpr std::string_view kArgumentPrefix = "arg:";
std::string argument_measure(std::string_view typed);

// Whether it is the time, or a part of it such as "self".
bool is_time_measure(std::string_view measure);

// A time measure in lower case, and any other name as it is.
std::string normalised_measure(std::string_view typed);

struct MeasureOptions {
  // Time measures, and the keys of numeric arguments. With any, the summary looks at every scope on one thread.
  std::vector<std::string> names = {};

  // Also gathers counters' values, what scopes counted, and the waits of the scopes that were preempted.
  bool for_gates = false;

  // Which rows of scopes and frames need values. Without it, all do.
  std::function<bool(NameId row)> wants = {};

  // For LimitCounts, by row.
  std::multimap<NameId, Number> limits = {};
};

// One measure in all rows.
struct MeasureColumn {
  bool is_duration = false;
  std::deque<MeasuredValues> rows = {};  // by NameId; may be shorter

  // Null if the row has no value.
  [[nodiscard]] const MeasuredValues* find(NameId row) const {
    return row < rows.size() && rows[row].count() > 0 ? &rows[row] : nullptr;
  }
  MeasuredValues& operator[](NameId row) {
    if (row >= rows.size()) rows.resize(row + std::size_t{1});
    return rows[row];
  }
};

struct Measures {
  std::map<std::string, MeasureColumn, std::less<>> columns;

  // The scopes that were preempted, with and without those waits. They give the unpreempted times of a whole row from
  // its durations, so that `diff` costs a plain scope nothing more than `report` does.
  MeasureColumn with_preemption = {true};
  MeasureColumn without_preemption = {true};
};

class MeasureGatherer {
 public:
  // `counters` is ScopeWalker::counters().
  MeasureGatherer(const MeasureOptions& options, const std::vector<std::string>& counters);

  // For a finished scope, span or frame.
  void add(NameId row, const Scope& scope) {
    if (!options_.names.empty() || (options_.for_gates && (scope.off.preempted > 0 || !scope.gains.empty())))
      add_slowly(row, scope);
  }
  void add(const PlainRun& run);
  void add_counter_value(NameId row, Nanos time, Number value);

  Measures finish() { return std::move(measures_); }

 private:
  using PartOfTime = std::optional<Nanos> (*)(const Scope&);

  bool wants(NameId row);
  void add_slowly(NameId row, const Scope& scope);
  void add_part(MeasureColumn& column, PartOfTime part, NameId row, const Scope& scope);
  void add_value(MeasureColumn& column, NameId row, Nanos time, Number value, Number repeated = 0);

  const MeasureOptions& options_;
  const std::vector<std::string>& counters_;
  Measures measures_;
  std::vector<std::pair<PartOfTime, MeasureColumn*>> parts_;
  std::vector<std::pair<std::string, MeasureColumn*>> arguments_;  // by key
  std::vector<Argument> node_arguments_;
  MeasureColumn* counter_values_ = nullptr;
  std::vector<std::optional<bool>> wanted_;  // by row
  RunRecursion recursion_;
};

}  // namespace tacho
