// The result of a comparison, for people and programs.
#pragma once

#include "analysis/gates/comparison.hpp"
#include "tools/text/gate.hpp"

namespace tacho {

struct ComparedRuns {
  std::span<const Run> before;
  std::span<const Run> after;
};

struct Strictness {
  bool allows_missing = false;
  bool fails_unsure = false;

  [[nodiscard]] bool fails(const Compared& row) const;
};

// Shows the first `shown` rows. The result refers to all of the arguments.
GateResult show_comparison(std::span<const Compared> rows, std::size_t shown, const ComparedRuns& runs,
                           const ComparisonOptions& options, const Strictness& strictness);

}  // namespace tacho
