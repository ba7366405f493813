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
  std::size_t depth = 0;
  const ScopeStats* stats = nullptr;
  const NameTable* names = nullptr;

  [[nodiscard]] std::string label() const { return names->label(name); }
};

// What can be sorted by in any trace.
std::vector<std::string> sort_keys();

// The measure that a summary must gather in case this key is that of an argument. Nothing if it cannot be.
std::optional<std::string> argument_to_sort_by(std::string_view key);

class Ordering {
 public:
  using Measure = std::function<double(NameId name, const ScopeStats&)>;

  // `key` is one of sort_keys(), a figure of the report's counters or an argument; any other throws. It keeps `report`.
  Ordering(const Trace& trace, const Summary& report, const std::string& key);

  // The first `most` rows: depth first, with the largest sibling first. Leaves out branches in which nothing was
  // counted.
  [[nodiscard]] std::vector<OrderedRow> rows(const CallTree<ScopeStats>& tree, std::size_t most = SIZE_MAX) const;

  // The largest `most` of them.
  [[nodiscard]] std::vector<OrderedRow> rows(const ScopeTable& table, std::size_t most = SIZE_MAX) const;

  // How many rows there are in all. It sorts nothing.
  static std::size_t count(const CallTree<ScopeStats>& tree);
  static std::size_t count(const ScopeTable& table);

 private:
  struct Candidate {
    double measure;
    NameId name;
    std::uint32_t node;  // in a tree
  };

  void keep_largest(std::vector<Candidate>& candidates, std::size_t most) const;

  const Trace& trace_;
  Measure measure_;
};

}  // namespace tacho
