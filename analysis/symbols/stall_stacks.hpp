// Names the stack of a stall, and tells from it what kind of futex the thread waits on.
#pragma once

#include <string>
#include <vector>

#include "analysis/model/stalls.hpp"
#include "analysis/symbols/call_stacks.hpp"

namespace tacho {

struct NamedStall : Stall {
  std::optional<std::string> scope_label = {};
  std::vector<std::string> stack = {};    // functions, innermost first
  std::vector<std::string> callers = {};  // those of them that are not the C or C++ library's, without their parameters
};

class StallStacks {
 public:
  explicit StallStacks(const Trace& trace) : trace_(trace) {}

  // The `object` of a futex becomes "condition", "semaphore", "rwlock" or "barrier" where the stack shows that.
  NamedStall name(const Stall& stall);

 private:
  const Trace& trace_;
  CallStacks stacks_;
};

}  // namespace tacho
