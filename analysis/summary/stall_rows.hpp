// A trace's stalls, added up by scope, call, object and the place that they came from.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>

#include "analysis/model/stalls.hpp"

namespace tacho {

struct StallRow {
  void add(const StallRow& other);

  std::uint64_t count = 0;
  Nanos total = 0;
  bool exact = true;  // context switches gave the times of all of them
  Stall longest;
};

class StallRows {
 public:
  using Key = std::tuple<std::optional<NameId>, std::string, std::string, std::string, std::string>;

  void add(const Stall& stall);
  [[nodiscard]] const std::map<Key, StallRow>& rows() const { return rows_; }

 private:
  std::map<Key, StallRow> rows_;
};

}  // namespace tacho
