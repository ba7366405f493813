// A ScopeStats for each name. Tables of different parts of a trace merge into that of the whole.
#pragma once

#include <array>
#include <memory>
#include <vector>

#include "analysis/model/recursion.hpp"
#include "analysis/summary/scope_stats.hpp"

namespace tacho {

class ScopeTable {
 public:
  ScopeStats& operator[](NameId name) {
    if (name / kPageRows >= pages_.size() || !pages_[name / kPageRows]) [[unlikely]]
      add_page(name / kPageRows);
    return (*pages_[name / kPageRows])[name % kPageRows];
  }

  // Null unless something of that name was counted.
  [[nodiscard]] const ScopeStats* find(NameId name) const;

  // The names that have been counted, in rising order.
  [[nodiscard]] std::vector<NameId> names() const;

  void add(const DecodedChunk& chunk, std::span<const Node> nodes, bool may_recurse, bool is_unknown);
  void merge(ScopeTable other);

  // Calls `take(name, stats)` for each of names(), and frees the rows as it goes.
  template <class Take>
  void consume(const Take& take) {
    for (NameId name = 0; name < pages_.size() * kPageRows; ++name) {
      if (find(name) != nullptr) take(name, (*this)[name]);
      if ((name + 1) % kPageRows == 0) pages_[name / kPageRows].reset();
    }
  }

 private:
  static constexpr NameId kPageRows = 64;
  using Page = std::array<ScopeStats, kPageRows>;

  void add_page(NameId page);

  std::vector<std::unique_ptr<Page>> pages_;
  RunRecursion recursion_;
};

}  // namespace tacho
