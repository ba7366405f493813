// Picks the names in which `tacho explain` looks for slow occurrences.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/breakdown.hpp"
#include "analysis/summary/summary.hpp"

namespace tacho {

// All the frames, or all the scopes and spans, of one name.
struct Namesakes {
  NameId name = 0;
  std::string label;
  bool frames = false;
  std::uint64_t count = 0;
  std::optional<Nanos> typical = {};  // the median, if there is more than one
  std::vector<Probe> samples = {};    // those nearest to it
};

// Those with this name, or without one the frames, or else the async spans, or else the scopes that repeat. Throws if
// nothing has the name.
std::vector<Namesakes> choose_series(const Trace& trace, const Summary& report, const std::optional<std::string>& name);

}  // namespace tacho
