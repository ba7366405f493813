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

  std::optional<Statistic> statistic;                // without one, the median where that says anything, else the mean
  std::vector<Threshold> thresholds = {{"*", 0.1}};  // the last that fits counts
  std::optional<Nanos> least_change;                 // without one, it follows the clock
  std::vector<std::string> only;
  std::vector<std::string> ignored;
  std::vector<std::string> higher_is_better;
  std::vector<std::string> measures;  // without any: times, values, counters and samples
  Warmup warmup;

  [[nodiscard]] bool wants(const Name& name) const;
};

// One measure of one name.
struct Compared {
  // From the gravest down.
  enum class Verdict { worse, missing, unmeasured, unsure, better, added, same };

  struct Side {
    std::optional<Estimate> estimate;  // the median of its runs', with a confidence interval
    std::uint64_t count = 0;           // of the values in all of them
    Number calls = 0;                  // in a typical run, with each recursion counting as much as its outermost call
  };

  SubjectKey subject;
  std::string label;
  std::string measure;
  std::string unit = {};
  Statistic statistic = Statistic();
  double threshold = 0;
  Side before = {};
  Side after = {};
  Verdict verdict = Verdict::same;
  bool is_for_the_worse = false;            // the direction of the change
  std::optional<Estimate> difference = {};  // new less old, with a confidence interval

  // As a share of the old value.
  [[nodiscard]] std::optional<double> change() const;
  [[nodiscard]] double as_share(Number amount) const;
  // What the change adds to the time of a whole run. Nothing for a measure that is no time.
  [[nodiscard]] std::optional<Number> time_added() const;
};

// Times come first, by the most gained or lost in a whole run. The other measures follow, the gravest first.
std::vector<Compared> compare(std::span<const Run> before, std::span<const Run> after,
                              const ComparisonOptions& options);

// Puts the rows of this measure first, in the order of what they gained in all.
void rank_by(std::vector<Compared>& rows, const std::string& measure);

// Whether a user who types `typed` means this measure.
bool names_measure(std::string_view typed, std::string_view measure);

}  // namespace tacho
