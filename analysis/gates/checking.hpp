// Holds one run to its budgets.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/gates/budget.hpp"
#include "analysis/gates/run.hpp"

namespace tacho {

// A budget applied to one name.
struct Checked {
  enum class Result { ok, broken, missing, unmeasured };

  const Budget* budget = nullptr;
  std::string name;
  std::string label;
  std::optional<std::string> category = {};
  std::optional<SubjectKind> kind = {};  // nothing if the trace has no such name
  std::string measure = {};
  std::string unit = {};
  std::optional<Number> value = {};
  std::optional<Number> limit = {};
  std::uint64_t count = 0;  // of the values
  std::uint64_t open = 0;
  Result result = Result::missing;
  std::vector<std::string> remarks = {};  // a sentence each

  [[nodiscard]] bool passed() const { return result == Result::ok; }
};

// What read_run() must gather for these budgets, which must outlive it.
RunOptions options_for(std::span<const Budget> budgets, const Warmup& warmup);

// At least one for each budget, in their order. Throws if a limit is not in a unit of its measure.
std::vector<Checked> check_budgets(const Run& run, std::span<const Budget> budgets);

}  // namespace tacho
