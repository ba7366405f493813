// The count: counters in `tacho report`.
#pragma once

#include <functional>

#include "analysis/summary/ordering.hpp"
#include "analysis/summary/scope_counters.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// A row's members. `write_other_totals` adds to `counters`.
void write_scope_counters(JsonWriter& json, const ScopeCounters& counters, const ScopeStats& stats,
                          const std::function<void()>& write_other_totals);

// Prints tables of counters, and gathers what their marks mean.
class CounterPrinter {
 public:
  explicit CounterPrinter(const ScopeCounters& counters) : counters_(counters) {}

  // `label_of` gives a row's first cell.
  void print(Output& out, const std::vector<OrderedRow>& rows, std::size_t most_rows,
             const std::function<std::string(const OrderedRow&)>& label_of);
  [[nodiscard]] std::string show_total(const ScopeStats& stats, std::size_t counter);
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }

 private:
  void note(std::string text);

  const ScopeCounters& counters_;
  std::vector<std::string> notes_;
};

}  // namespace tacho
