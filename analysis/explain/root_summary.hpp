// The root of an explanation's first cause, as plain text that outlives the explanation.
#pragma once

#include "analysis/explain/explanation.hpp"

namespace tacho {

// What is not known is empty. The texts are not yet printable.
struct RootSummary {
  std::string scope;
  std::string kind;  // one of kTimeKindNames
  std::string thread;
  std::string code;  // see Cause::root_code
  std::string call;  // in which it was blocked
  bool is_inferred = false;

  // Such as `"compact" blocked in fsync (inferred)`.
  [[nodiscard]] std::string text() const;
};

// Absent if it has no cause.
std::optional<RootSummary> summarise_root(const Trace& trace, const Explanation& slow);

}  // namespace tacho
