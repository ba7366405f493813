// Budgets as people write them: NAME:STATISTIC=LIMIT, or NAME:MEASURE.STATISTIC=LIMIT.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/gates/statistic.hpp"

namespace tacho {

struct Budget {
  enum class Relation { at_most, below, at_least, above };

  // A name and a counter may both contain colons, so a budget may parse in several ways. The trace decides which.
  struct Reading {
    std::string name;
    std::string measure;  // empty for the time, or a counter's value
  };

  std::string text;
  std::vector<Reading> readings;  // the likeliest first
  Statistic statistic;
  bool names_statistic = true;  // if not, it is of a measure's total
  Relation relation = Relation::at_most;
  std::string limit;  // in a unit that only the trace knows

  [[nodiscard]] bool holds(Number value, Number bound) const;
  [[nodiscard]] std::string_view sign() const;
  [[nodiscard]] bool is_ceiling() const { return relation == Relation::at_most || relation == Relation::below; }
};

// Both functions throw an error that quotes the text if it is not a budget.

// Parses budgets separated by commas or semicolons. A budget without a name takes that of the one before.
void parse_budgets(std::string_view list, std::vector<Budget>& budgets);

// Each line is such a list. A line that starts with # is a comment, as is the rest of one from a # after a budget.
void parse_budget_file(const std::string& path, std::string_view text, std::vector<Budget>& budgets);

}  // namespace tacho
