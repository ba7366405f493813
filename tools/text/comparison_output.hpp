// The result of a comparison, for people and programs.
#pragma once

#include "analysis/gates/comparison.hpp"
#include "tools/text/gate.hpp"

namespace tacho {

struct Strictness {
  bool allows_missing = false;
  bool fails_unsure = false;

  [[nodiscard]] bool fails(const ComparisonRow& row) const;
};

// Shows the first `shown` rows. The result refers to all of the arguments.
GateResult show_comparison(const RunComparison& comparison, std::size_t shown, const Strictness& strictness);

}  // namespace tacho
