// Compares new runs with old ones.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/gates/run.hpp"

namespace tacho {

// Names here are patterns, in which `*` is any text.
struct ComparisonOptions {
  struct Threshold {
    std::string name;
    double share;
  };

  std::optional<Statistic> statistic;                // default: the median, or the mean if the median is useless
  std::vector<Threshold> thresholds = {{"*", 0.1}};  // the last that fits counts
  std::optional<Nanos> least_change;                 // the default depends on the clock
  std::vector<std::string> only;
  std::vector<std::string> ignored;
  std::vector<std::string> higher_is_better;
  std::vector<std::string> measures;  // without any: times, values, counters and samples
  bool has_warmup = false;
  std::optional<std::string> sort;  // the measure whose rows come first

  [[nodiscard]] bool wants(const Name& name) const;

  // For RunOptions::measures.
  [[nodiscard]] std::vector<std::string> measures_to_gather() const;
};

// One measure of one name.
struct Compared {
  // The most serious comes first.
  enum class Verdict : std::uint8_t { worse, missing, unmeasured, unsure, better, added, same };

  struct Side {
    std::optional<Estimate> estimate;  // the median of its runs', with a confidence interval
    std::uint64_t count = 0;           // of the values in all of them
    Number calls = 0;                  // in a typical run, with each recursion counting as much as its outermost call
  };

  SubjectId subject;
  SubjectKind kind;
  std::string_view measure;
  std::string_view unit = {};
  Statistic statistic = Statistic();
  double threshold = 0;
  Side before = {};
  Side after = {};
  Verdict verdict = Verdict::same;
  bool is_for_the_worse = false;            // the direction of the change
  std::optional<Estimate> difference = {};  // new minus old, with a confidence interval

  // The difference as a fraction of the old value.
  [[nodiscard]] std::optional<double> change() const;
  [[nodiscard]] double as_share(Number amount) const;
  // What the change adds to the time of a whole run. Nothing for a measure that is not a time.
  [[nodiscard]] std::optional<Number> time_added() const;
};

// The outcome of one Compared. There may be a million, so the details are worked out again on demand.
struct ComparisonRow {
  SubjectId subject;
  std::uint32_t measure;  // an index into RunComparison::measures()
  Compared::Verdict verdict;
  bool is_for_the_worse;
  bool is_on_both_sides;
  bool is_sorted_first;             // its measure is ComparisonOptions::sort
  std::array<double, 3> sort_keys;  // the smallest comes first
};

class RunComparison {
 public:
  // All runs share their names, and neither side is empty. The arguments must outlive it.
  RunComparison(std::span<const Run> old_runs, std::span<const Run> new_runs, const ComparisonOptions& options);

  // Times come first, by the most gained or lost in a whole run. The other measures follow, the most serious first.
  // With ComparisonOptions::sort, the rows of that measure are ahead of all these, by their total increase.
  [[nodiscard]] const std::vector<ComparisonRow>& rows() const { return rows_; }
  [[nodiscard]] Compared details_of(const ComparisonRow& row) const {
    return compare(row.subject, measures_[row.measure]);
  }

  [[nodiscard]] const std::vector<std::string>& measures() const { return measures_; }
  [[nodiscard]] const SubjectNames& names() const { return before_.front().names(); }
  [[nodiscard]] std::span<const Run> before() const { return before_; }
  [[nodiscard]] std::span<const Run> after() const { return after_; }
  [[nodiscard]] const ComparisonOptions& options() const { return options_; }

 private:
  void choose_measures();
  void add_rows(SubjectId id);
  [[nodiscard]] bool is_wanted(SubjectId id) const;
  [[nodiscard]] std::optional<Measure> any_measure(SubjectId id, std::string_view name) const;
  [[nodiscard]] Compared::Side side_of(std::span<const Run> runs, const Compared& row, std::string_view measure) const;
  [[nodiscard]] Compared compare(SubjectId id, std::string_view name) const;
  void judge_absent(Compared& row) const;
  void judge(Compared& row) const;
  void allow_for_cpu_waits(Compared& row) const;

  std::span<const Run> before_;
  std::span<const Run> after_;
  const ComparisonOptions& options_;
  Nanos least_change_;
  std::vector<std::string> measures_;  // in alphabetical order
  std::vector<bool> is_sorted_first_;  // by measure
  std::vector<ComparisonRow> rows_;
};

// Whether a user who types `typed` means this measure.
bool names_measure(std::string_view typed, std::string_view measure);

}  // namespace tacho
