// The order of a report's rows.
#pragma once

#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include "analysis/summary/summary.hpp"

namespace tacho {

struct OrderedRow {
  NameId name = 0;
  std::string label;
  std::size_t depth = 0;
  const ScopeStats* stats = nullptr;
};

// What can be sorted by in any trace.
std::vector<std::string> sort_keys();

class Ordering {
 public:
  using Measure = std::function<double(NameId name, const ScopeStats&)>;

  // `key` is one of sort_keys() or a figure of the report's counters; any other throws. It keeps `report`.
  Ordering(const TraceReader& reader, const Report& report, const std::string& key);

  // Depth first, with the largest sibling first. Leaves out branches in which nothing was counted.
  [[nodiscard]] std::vector<OrderedRow> rows(const CallTree<ScopeStats>& tree) const;

 private:
  const TraceReader& reader_;
  Measure measure_;
};

}  // namespace tacho
