#include "analysis/gates/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <set>

#include "analysis/gates/confidence.hpp"
#include "analysis/gates/numbers.hpp"
#include "analysis/summary/scope_counters.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

using Verdict = Compared::Verdict;

// The smallest change of a time that counts. With a CPU counter it is a few of that counter's steps, which is also what
// a scope's own two readings take. With the OS's clock it is the resolution of Windows's clock.
constexpr Nanos kMinCounterChange = 30;
constexpr Nanos kMinClockChange = 100;

// A time that grows by this factor and by this much is never attributed to a busy machine.
constexpr Number kGrossFactor = 10;
constexpr Number kGrossTime = 100 * kMillisecond;

bool is_subject_named(const std::vector<std::string>& patterns, const SubjectNames& names, SubjectId id) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return names.fits(pattern, id); });
}

bool is_in_any(std::span<const Run> runs, SubjectId id) {
  return std::ranges::any_of(runs, [&](const Run& run) { return run.find(id) != nullptr; });
}

double relative_to(Number before, Number amount) {
  if (amount == 0) return 0;
  return static_cast<double>(std::isinf(before) ? std::copysign(Number{1}, amount) : amount / std::abs(before));
}

// Values that differ by exactly the threshold are within it, whatever the division rounds to.
bool is_past(double change, double threshold) { return change > threshold * (1 + 1e-12); }

bool is_gross(const Compared& row, Number time_added) {
  return row.after.estimate->value >= kGrossFactor * row.before.estimate->value && time_added >= kGrossTime;
}

// A key that sorts consistently, which NaN would not.
double sort_key(Number value) { return std::isnan(value) ? 0 : static_cast<double>(value); }

std::array<double, 3> usual_sort_keys(const Compared& row) {
  return {sort_key(-std::abs(row.time_added().value_or(0))), static_cast<double>(row.verdict),
          sort_key(-std::abs(row.change().value_or(0)))};
}

// Among the rows that did not change, the one with the greatest total comes first.
std::array<double, 3> sort_keys_by_gain(const Compared& row) {
  const Number before = row.before.estimate ? row.before.estimate->value : 0;
  const Number after = row.after.estimate ? row.after.estimate->value : 0;
  const bool is_sum = row.statistic.kind() == Statistic::Kind::total || row.statistic.kind() == Statistic::Kind::count;
  const Number times = is_sum ? 1 : std::max<Number>(row.after.calls, 1);
  return {row.verdict == Verdict::same ? 0 : sort_key((before - after) * times), sort_key(-after * times),
          static_cast<double>(row.verdict)};
}

}  // namespace

RunComparison::RunComparison(std::span<const Run> old_runs, std::span<const Run> new_runs,
                             const ComparisonOptions& options)
    : before_(old_runs), after_(new_runs), options_(options) {
  const bool os_clock =
      std::ranges::any_of(before_, &Run::has_os_clock) || std::ranges::any_of(after_, &Run::has_os_clock);
  least_change_ = options.least_change.value_or(os_clock ? kMinClockChange : kMinCounterChange);
  choose_measures();
  rows_.reserve(names().size());
  for (SubjectId id = 0; id < names().size(); ++id) {
    if (is_wanted(id)) add_rows(id);
  }
  std::sort(rows_.begin(), rows_.end(), [this](const ComparisonRow& a, const ComparisonRow& b) {
    if (a.is_sorted_first != b.is_sorted_first) return a.is_sorted_first;
    if (a.sort_keys != b.sort_keys) return a.sort_keys < b.sort_keys;
    return a.subject != b.subject ? names().is_before(a.subject, b.subject) : a.measure < b.measure;
  });
}

void RunComparison::choose_measures() {
  std::set<std::string> all;
  for (const std::span<const Run> runs : {before_, after_}) {
    for (const Run& run : runs) std::ranges::move(run.measure_names(), std::inserter(all, all.end()));
  }
  for (const std::string& name : all) {
    const auto names_it = [&](const std::string& typed) { return names_measure(typed, name); };
    if (!options_.measures.empty() && std::ranges::none_of(options_.measures, names_it)) continue;
    measures_.push_back(name);
    is_sorted_first_.push_back(options_.sort && names_it(*options_.sort));
  }
}

// Tacho's own scopes and the OS's counters are only compared on request.
bool RunComparison::is_wanted(SubjectId id) const {
  if (!options_.only.empty() && !is_subject_named(options_.only, names(), id)) return false;
  if (is_subject_named(options_.ignored, names(), id)) return false;
  const auto is_the_programs = [id](const Run& run) {
    return run.find(id) != nullptr && run.find(id)->is_the_programs;
  };
  return std::ranges::any_of(before_, is_the_programs) || std::ranges::any_of(after_, is_the_programs) ||
         std::ranges::any_of(options_.only, [&](const std::string& pattern) {
           return !pattern.starts_with('*') && names().fits(pattern, id);
         });
}

void RunComparison::add_rows(SubjectId id) {
  // A subject that only the old or only the new runs have gets one row, for its main measure.
  const std::string_view main = main_measure(names().kind(id));
  const bool has_one_row = !(is_in_any(before_, id) && is_in_any(after_, id)) &&
                           std::ranges::find(measures_, main) != measures_.end() && any_measure(id, main);
  for (std::uint32_t measure = 0; measure < measures_.size(); ++measure) {
    if (has_one_row ? measures_[measure] != main : !any_measure(id, measures_[measure])) continue;
    const Compared row = compare(id, measures_[measure]);
    const bool first = is_sorted_first_[measure];
    rows_.push_back({id, measure, row.verdict, row.is_for_the_worse, row.difference.has_value(), first,
                     first ? sort_keys_by_gain(row) : usual_sort_keys(row)});
  }
}

std::optional<Measure> RunComparison::any_measure(SubjectId id, std::string_view name) const {
  for (const std::span<const Run> runs : {before_, after_}) {
    for (const Run& run : runs) {
      if (std::optional<Measure> measure = run.measure(id, name)) return measure;
    }
  }
  return std::nullopt;
}

// The count is set even if the statistic cannot be taken.
Compared::Side RunComparison::side_of(std::span<const Run> runs, const Compared& row, std::string_view measure) const {
  Compared::Side side;
  Sample sample{.statistic = row.statistic, .runs_to_compare = std::min(before_.size(), after_.size())};
  for (const Run& run : runs) {
    const std::optional<Measure> values = run.measure(row.subject, measure);
    if (!values) continue;
    side.count += values->count;
    side.calls += values->distinct_calls();
    sample.add(run, row.subject, *values);
  }
  side.calls /= static_cast<Number>(std::max<std::size_t>(sample.runs.size(), 1));
  side.estimate = confidence_interval(sample);
  return side;
}

Compared RunComparison::compare(SubjectId id, std::string_view name) const {
  const Measure measure = any_measure(id, name).value_or(Measure());
  Compared row{id, names().kind(id), name, measure.unit};
  for (const ComparisonOptions::Threshold& threshold : options_.thresholds) {
    if (names().fits(threshold.name, id)) row.threshold = threshold.share;
  }
  const auto take = [&](const Statistic& statistic) {
    row.statistic = statistic;
    row.before = side_of(before_, row, name);
    row.after = side_of(after_, row, name);
  };
  take(options_.statistic.value_or(Statistic()));
  // Fall back on the mean: samples have no median, and the median of something rare, such as page faults, is 0.
  const auto is_zero = [](const Compared::Side& side) { return side.estimate && side.estimate->value == 0; };
  const bool rare = !options_.statistic && name != main_measure(row.kind) && is_zero(row.before) && is_zero(row.after);
  if (rare || (measure.values == nullptr && !measure.estimate(row.statistic))) take(Statistic(Statistic::Kind::mean));
  if (row.statistic.kind() == Statistic::Kind::count) row.unit = {};
  if (!row.before.estimate || !row.after.estimate) {
    judge_absent(row);
    return row;
  }
  judge(row);
  const bool mean_is_median = row.before.count <= before_.size() && row.after.count <= after_.size();
  if (options_.statistic || name != kTime || row.verdict == Verdict::worse || mean_is_median) return row;

  // The median does not show one call among many that takes seconds.
  const Compared by_median = row;
  take(Statistic(Statistic::Kind::mean));
  judge(row);
  return row.verdict == Verdict::worse && is_gross(row, row.time_added().value_or(0)) ? row : by_median;
}

void RunComparison::judge_absent(Compared& row) const {
  row.verdict = Verdict::added;
  if (!row.before.estimate) return;
  row.verdict = is_in_any(after_, row.subject) ? Verdict::unmeasured : Verdict::missing;
  // A measure may be missing by chance if only some old runs have it, or if it occurs near the end of the warm-up.
  const bool always =
      std::ranges::all_of(before_, [&](const Run& run) { return run.measure(row.subject, row.measure).has_value(); });
  const bool may_be_warmup =
      options_.has_warmup && row.verdict == Verdict::unmeasured && row.before.count < Statistic().values_needed();
  if (!always || may_be_warmup) row.verdict = Verdict::unsure;
  row.is_for_the_worse = true;
}

// A change counts if it is past the threshold, and its confidence interval does not include zero.
void RunComparison::judge(Compared& row) const {
  const Estimate& before = *row.before.estimate;
  Estimate change = difference(before, *row.after.estimate);
  const bool is_counter = row.kind == SubjectKind::counter;
  // Only a counter's or an argument's value can be negative, so any other measure falls by at most 100%.
  if (!is_counter && !row.measure.starts_with(kArgumentPrefix)) change.low = std::max(change.low, -before.value);
  const bool is_argument = row.measure.starts_with(kArgumentPrefix);
  const bool higher_is_better =
      (is_counter || is_argument) && is_subject_named(options_.higher_is_better, names(), row.subject);
  row.difference = change;
  row.is_for_the_worse = (change.value < 0) == higher_is_better;
  row.verdict = Verdict::same;

  const bool counts = row.statistic.kind() == Statistic::Kind::count;
  const bool is_integer_counter = is_counter && !counts && std::ranges::all_of(before_, [&](const Run& run) {
                                    return run.find(row.subject) == nullptr || run.find(row.subject)->has_only_integers;
                                  });
  const Number least = row.unit == kNanoseconds ? static_cast<Number>(least_change_) : is_integer_counter ? 1 : 0;
  if (std::abs(change.value) <= least || !is_past(std::abs(row.as_share(change.value)), row.threshold)) return;

  if (row.measure == kTime && !counts && !is_gross(row, change.value)) allow_for_cpu_waits(row);
  const bool is_clear = change.value > 0 ? row.difference->low > 0 : row.difference->high < 0;
  row.verdict = !is_clear ? Verdict::unsure : row.is_for_the_worse ? Verdict::worse : Verdict::better;
}

// Waiting for a CPU is usually caused by the machine and not the program, so the interval widens to cover the change in
// the time without such waits. Where that change is within the threshold, the interval widens to include zero.
void RunComparison::allow_for_cpu_waits(Compared& row) const {
  const std::optional<Estimate> before = side_of(before_, row, kUnpreempted).estimate;
  const std::optional<Estimate> after = side_of(after_, row, kUnpreempted).estimate;
  if (!before || !after) return;
  Estimate own = difference(*before, *after);
  if (!is_past(std::abs(relative_to(before->value, own.value)), row.threshold))
    own = {own.value, std::min<Number>(own.low, 0), std::max<Number>(own.high, 0)};
  row.difference->low = std::min(row.difference->low, own.low);
  row.difference->high = std::max(row.difference->high, own.high);
}

bool ComparisonOptions::wants(const Name& name) const {
  const auto fits = [&](const std::string& pattern) { return fits_name(pattern, name); };
  return (only.empty() || std::ranges::any_of(only, fits)) && std::ranges::none_of(ignored, fits);
}

std::vector<std::string> ComparisonOptions::measures_to_gather() const {
  std::vector<std::string> names = measures;
  if (sort && measures.empty()) names.push_back(*sort);
  for (std::string& name : names) name = normalised_measure(name);
  // A summary always has the durations, so gather the time as a measure only for `last`, which needs their order.
  std::erase(names, kTime);
  if (statistic && statistic->kind() == Statistic::Kind::last) names.emplace_back(kTime);
  return names;
}

double Compared::as_share(Number amount) const { return relative_to(before.estimate->value, amount); }

std::optional<double> Compared::change() const {
  return difference ? std::optional(as_share(difference->value)) : std::nullopt;
}

std::optional<Number> Compared::time_added() const {
  if (unit != kNanoseconds || kind == SubjectKind::counter || !(before.estimate || after.estimate)) return std::nullopt;
  const Number calls = after.estimate ? after.calls : before.calls;
  const Number each = after.estimate.value_or(Estimate()).value - before.estimate.value_or(Estimate()).value;
  return statistic.kind() == Statistic::Kind::total ? each : each * calls;
}

bool names_measure(std::string_view typed, std::string_view measure) {
  if (measure.starts_with(kArgumentPrefix))
    return argument_measure(normalised_measure(typed)) == measure && !is_time_measure(normalised_measure(typed));
  const std::string_view bare = measure.substr(measure.starts_with(kSamplesOf) ? kSamplesOf.size() : 0);
  return equal_ignoring_case(typed, measure) || equal_ignoring_case(typed, bare) || counter_name(typed) == bare;
}

}  // namespace tacho
