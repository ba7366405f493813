// Checks one run against its budgets.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/gates/budget.hpp"
#include "analysis/gates/run.hpp"

namespace tacho {

// A budget and one subject that it applies to. There may be a million, so the details are worked out on demand.
struct BudgetMatch {
  enum class Result : std::uint8_t { ok, broken, missing, unmeasured };

  const Budget* budget;
  const Budget::Reading* reading;    // the way of reading the budget that the trace has a name for
  std::optional<SubjectId> subject;  // nothing if the trace has no such name
  Result result;

  [[nodiscard]] bool passed() const { return result == Result::ok; }
};

struct Checked : BudgetMatch {
  std::string measure = {};
  std::string_view unit = {};
  std::optional<Number> value = {};
  std::optional<Number> limit = {};
  std::uint64_t count = 0;  // of the values
  std::uint64_t open = 0;
  bool is_undecided = false;              // the limit lies within the percentile's bucket
  std::vector<std::string> remarks = {};  // a sentence each
};

class BudgetCheck {
 public:
  // The budgets must outlive it. Throws if a limit is not in a unit of its measure.
  BudgetCheck(Trace& trace, const std::string& path, std::span<const Budget> budgets, RunOptions options);
  BudgetCheck(const BudgetCheck&) = delete;
  BudgetCheck& operator=(const BudgetCheck&) = delete;

  [[nodiscard]] Run& run() { return *run_; }

  // At least one for each budget. Failures come first, and otherwise they are in the order of the budgets.
  [[nodiscard]] const std::vector<BudgetMatch>& matches() const { return matches_; }
  [[nodiscard]] Checked details_of(const BudgetMatch& match) const;

 private:
  void match(const Budget& budget);
  void add_matches(const Budget& budget, const Budget::Reading& reading, std::span<const SubjectId> found);

  bool has_filter_;
  SubjectNames names_;
  std::optional<Run> run_;
  std::vector<BudgetMatch> matches_;
  std::multimap<std::pair<const Budget*, SubjectId>, std::string> hints_;
  RunOptions recount_;  // what a second pass must count, to settle the undecided matches
};

}  // namespace tacho
