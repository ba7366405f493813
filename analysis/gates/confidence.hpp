// The statistics behind diff: a 99% confidence interval for the old value, one for the new, and from those one for
// their difference. docs/gates.md has a worked example.
#pragma once

#include <optional>
#include <vector>

#include "analysis/gates/run.hpp"

namespace tacho {

// One statistic of one measure, in each of the old runs or each of the new ones.
struct Sample {
  Statistic statistic;
  std::size_t runs_to_compare = 1;  // the number of old runs or of new ones, whichever is smaller

  std::vector<Estimate> runs = {};  // each with its sampling error
  std::uint64_t values = 0;         // in all of them
  Number longest_delay = 0;         // what an interrupt or a late wake-up may add to a single value
  bool is_count = false;

  // Does nothing if the run does not have the statistic.
  void add(const Run& run, SubjectId id, const Measure& measure);
};

// The median of the runs, with bounds that cover both sampling error and how runs differ. Nothing if there is no run.
std::optional<Estimate> confidence_interval(const Sample& sample);

// `after` minus `before`, by the method of variance estimates recovery (MOVER): each bound adds in quadrature the two
// errors that move the difference that way.
Estimate difference(const Estimate& before, const Estimate& after);

}  // namespace tacho
