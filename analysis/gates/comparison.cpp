#include "analysis/gates/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "analysis/gates/collector.hpp"
#include "analysis/gates/confidence.hpp"
#include "analysis/gates/numbers.hpp"
#include "analysis/summary/scope_counters.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

using Verdict = Compared::Verdict;

// A few steps of a coarse counter, which is also what a scope's own two readings of it take; and one of Windows's
// clock.
constexpr Nanos kLeastCounterChange = 30;
constexpr Nanos kLeastClockChange = 100;

// A time that grows by this factor and by this much is never put down to a busy machine.
constexpr Number kGrossFactor = 10;
constexpr Number kGrossTime = 100 * kMillisecond;

bool any_matches(const std::vector<std::string>& patterns, const Name& name) {
  return std::ranges::any_of(patterns, [&](const std::string& pattern) { return fits_name(pattern, name); });
}

const Measure* find_measure(const Run& run, const SubjectKey& key, std::string_view name) {
  const Subject* subject = run.find(key);
  return subject != nullptr ? subject->find(name) : nullptr;
}

double share_of(Number before, Number amount) {
  if (amount == 0) return 0;
  return static_cast<double>(std::isinf(before) ? std::copysign(Number{1}, amount) : amount / std::abs(before));
}

// Values that differ by exactly the threshold are within it, whatever the division rounds to.
bool is_past(double change, double threshold) { return change > threshold * (1 + 1e-12); }

bool is_gross(const Compared& row, Number time_added) {
  return row.after.estimate->value >= kGrossFactor * row.before.estimate->value && time_added >= kGrossTime;
}

class Comparer {
 public:
  Comparer(std::span<const Run> before, std::span<const Run> after, const ComparisonOptions& options)
      : before_(before), after_(after), options_(options) {
    const bool os_clock =
        std::ranges::any_of(before, &Run::has_os_clock) || std::ranges::any_of(after, &Run::has_os_clock);
    least_change_ = options.least_change.value_or(os_clock ? kLeastClockChange : kLeastCounterChange);
  }

  std::vector<Compared> compare() const {
    std::map<SubjectKey, std::map<std::string_view, const Measure*>> all;
    for (const std::span<const Run> runs : {before_, after_}) {
      for (const Run& run : runs) {
        for (const auto& [key, subject] : run.subjects) add_measures(key, subject, all);
      }
    }
    std::vector<Compared> rows;
    for (const auto& [key, measures] : all) {
      // What is on one side only gets one row.
      const bool on_both = is_in_any(before_, key) && is_in_any(after_, key);
      for (const auto& [name, measure] : measures) {
        if (on_both || name == main_measure(key.kind) || !measures.contains(main_measure(key.kind))) {
          rows.push_back(row_of(key, name, *measure));
        }
      }
    }
    return rows;
  }

 private:
  static bool is_in_any(std::span<const Run> runs, const SubjectKey& key) {
    return std::ranges::any_of(runs, [&](const Run& run) { return run.find(key) != nullptr; });
  }

  // One run may need the category to tell two names apart where another does not.
  [[nodiscard]] std::string label_of(const SubjectKey& key) const {
    std::string longest;
    for (const std::span<const Run> runs : {before_, after_}) {
      for (const Run& run : runs) {
        const Subject* subject = run.find(key);
        if (subject != nullptr && subject->label.size() > longest.size()) longest = subject->label;
      }
    }
    return longest;
  }

  [[nodiscard]] std::size_t runs_to_compare() const { return std::min(before_.size(), after_.size()); }

  // A side that the statistic cannot be taken of still has its count.
  [[nodiscard]] Compared::Side side_of(std::span<const Run> runs, const SubjectKey& key, std::string_view name,
                                       const Statistic& statistic) const {
    Compared::Side side;
    Sample sample{.statistic = statistic, .runs_to_compare = runs_to_compare()};
    for (const Run& run : runs) {
      const Measure* measure = find_measure(run, key, name);
      if (measure == nullptr) continue;
      side.count += measure->count();
      side.calls += measure->distinct_calls();
      sample.add(*run.find(key), *measure);
    }
    side.calls /= static_cast<Number>(std::max<std::size_t>(sample.runs.size(), 1));
    side.estimate = confidence_interval(sample);
    return side;
  }

  template <class All>
  void add_measures(const SubjectKey& key, const Subject& subject, All& all) const {
    // Tacho's own scopes and the OS's counters are only compared on request.
    const bool requested = std::ranges::any_of(options_.only, [&](const std::string& pattern) {
      return !pattern.starts_with('*') && fits_name(pattern, key.full_name());
    });
    if (!options_.wants(key.full_name()) || !(subject.is_the_programs || requested)) return;
    for (const auto& [name, measure] : subject.measures) {
      const auto names_it = [&name = name](const std::string& typed) { return names_measure(typed, name); };
      const bool wanted = options_.measures.empty() ? name == kTime || !is_time_measure(name)
                                                    : std::ranges::any_of(options_.measures, names_it);
      if (wanted && measure.count() > 0) all[key].emplace(name, &measure);
    }
  }

  [[nodiscard]] Compared row_of(const SubjectKey& key, std::string_view name, const Measure& measure) const {
    Compared row{key, label_of(key), std::string(name), measure.unit};
    for (const ComparisonOptions::Threshold& threshold : options_.thresholds) {
      if (fits_name(threshold.name, key.full_name())) row.threshold = threshold.share;
    }
    const auto take = [&](const Statistic& statistic) {
      row.statistic = statistic;
      row.before = side_of(before_, key, name, statistic);
      row.after = side_of(after_, key, name, statistic);
    };
    take(options_.statistic.value_or(Statistic()));
    // Samples have no median, and that of something rare, such as page faults, is 0.
    const auto is_zero = [](const Compared::Side& side) { return side.estimate && side.estimate->value == 0; };
    const bool rare =
        !options_.statistic && name != main_measure(key.kind) && is_zero(row.before) && is_zero(row.after);
    if (rare || (measure.total && !measure.estimate(row.statistic))) take(Statistic(Statistic::Kind::mean));
    if (row.statistic.kind() == Statistic::Kind::count) row.unit.clear();
    if (!row.before.estimate || !row.after.estimate) {
      judge_absent(row);
      return row;
    }
    judge(row, measure);
    if (options_.statistic || name != kTime || row.verdict == Verdict::worse) return row;

    // The median does not see one call of many that takes seconds.
    const Compared by_median = row;
    take(Statistic(Statistic::Kind::mean));
    judge(row, measure);
    return row.verdict == Verdict::worse && is_gross(row, *row.time_added()) ? row : by_median;
  }

  void judge_absent(Compared& row) const {
    row.verdict = Verdict::added;
    if (!row.before.estimate) return;
    row.verdict = is_in_any(after_, row.subject) ? Verdict::unmeasured : Verdict::missing;
    // What only some of the old runs have, or what happens near the end of the warm-up, comes and goes by chance.
    const bool always = std::ranges::all_of(
        before_, [&](const Run& run) { return find_measure(run, row.subject, row.measure) != nullptr; });
    const bool may_be_warmup =
        options_.warmup.any() && row.verdict == Verdict::unmeasured && row.before.count < Statistic().values_needed();
    if (!always || may_be_warmup) row.verdict = Verdict::unsure;
    row.is_for_the_worse = true;
  }

  // A change counts if it is past the threshold, and its confidence interval does not include zero.
  void judge(Compared& row, const Measure& measure) const {
    const Estimate& before = *row.before.estimate;
    Estimate change = difference(before, *row.after.estimate);
    // Only a counter's value can fall by more than all of it.
    if (row.subject.kind != SubjectKind::counter) change.low = std::max(change.low, -before.value);
    const bool higher_is_better =
        row.subject.kind == SubjectKind::counter && any_matches(options_.higher_is_better, row.subject.full_name());
    row.difference = change;
    row.is_for_the_worse = (change.value < 0) == higher_is_better;
    row.verdict = Verdict::same;

    const bool counts = row.statistic.kind() == Statistic::Kind::count;
    const bool is_level = row.subject.kind == SubjectKind::counter && measure.is_whole && !counts;
    const Number least = row.unit == kNanoseconds ? static_cast<Number>(least_change_) : is_level ? 1 : 0;
    if (std::abs(change.value) <= least || !is_past(std::abs(*row.change()), row.threshold)) return;

    if (row.measure == kTime && !counts && !is_gross(row, change.value)) allow_for_cpu_waits(row);
    const bool is_clear = change.value > 0 ? row.difference->low > 0 : row.difference->high < 0;
    row.verdict = !is_clear ? Verdict::unsure : row.is_for_the_worse ? Verdict::worse : Verdict::better;
  }

  // Waiting for a CPU is usually the machine's doing, so the interval widens to cover the change in the time without
  // such waits. Where that change is within the threshold, it widens to zero.
  void allow_for_cpu_waits(Compared& row) const {
    const std::optional<Estimate> before = side_of(before_, row.subject, kUnpreempted, row.statistic).estimate;
    const std::optional<Estimate> after = side_of(after_, row.subject, kUnpreempted, row.statistic).estimate;
    if (!before || !after) return;
    Estimate own = difference(*before, *after);
    if (!is_past(std::abs(share_of(before->value, own.value)), row.threshold))
      own = {own.value, std::min<Number>(own.low, 0), std::max<Number>(own.high, 0)};
    row.difference->low = std::min(row.difference->low, own.low);
    row.difference->high = std::max(row.difference->high, own.high);
  }

  std::span<const Run> before_;
  std::span<const Run> after_;
  const ComparisonOptions& options_;
  Nanos least_change_;
};

}  // namespace

bool ComparisonOptions::wants(const Name& name) const {
  return (only.empty() || any_matches(only, name)) && !any_matches(ignored, name);
}

double Compared::as_share(Number amount) const { return share_of(before.estimate->value, amount); }

std::optional<double> Compared::change() const {
  return difference ? std::optional(as_share(difference->value)) : std::nullopt;
}

std::optional<Number> Compared::time_added() const {
  if (unit != kNanoseconds || subject.kind == SubjectKind::counter || !(before.estimate || after.estimate))
    return std::nullopt;
  const Number calls = after.estimate ? after.calls : before.calls;
  const Number each = after.estimate.value_or(Estimate()).value - before.estimate.value_or(Estimate()).value;
  return statistic.kind() == Statistic::Kind::total ? each : each * calls;
}

bool names_measure(std::string_view typed, std::string_view measure) {
  const std::string_view bare = measure.substr(measure.starts_with(kSamplesOf) ? kSamplesOf.size() : 0);
  return equal_ignoring_case(typed, measure) || equal_ignoring_case(typed, bare) || counter_name(typed) == bare;
}

std::vector<Compared> compare(std::span<const Run> before, std::span<const Run> after,
                              const ComparisonOptions& options) {
  std::vector<Compared> rows = Comparer(before, after, options).compare();
  std::ranges::stable_sort(rows, {}, [](const Compared& row) {
    return std::tuple(-std::abs(row.time_added().value_or(0)), row.verdict, -std::abs(row.change().value_or(0)));
  });
  return rows;
}

void rank_by(std::vector<Compared>& rows, const std::string& measure) {
  std::ranges::stable_sort(rows, {}, [&](const Compared& row) {
    if (!names_measure(measure, row.measure)) return std::tuple(1, Number{0}, Number{0});
    const Number before = row.before.estimate ? row.before.estimate->value : 0;
    const Number after = row.after.estimate ? row.after.estimate->value : 0;
    const bool is_sum =
        row.statistic.kind() == Statistic::Kind::total || row.statistic.kind() == Statistic::Kind::count;
    const Number times = is_sum ? 1 : std::max<Number>(row.after.calls, 1);
    // Among those that did not change, the greatest goes first.
    return std::tuple(0, row.verdict == Verdict::same || before == after ? 0 : (before - after) * times,
                      -after * times);
  });
}

}  // namespace tacho
