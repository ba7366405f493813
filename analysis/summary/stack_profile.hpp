// Time by call stack, for flame graphs and profiles.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include "analysis/summary/call_tree.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

struct StackProfile {
  struct Stack {
    std::int64_t weight = 0;  // of its innermost frame alone
    std::uint64_t count = 0;  // of scopes or samples
    Nanos first_seen = kNever;
    std::size_t depth = 0;
    const Site* site = nullptr;  // null for a function
  };

  // Each outermost node stands for a process, and has a recording's number in place of a name. Among several files,
  // all the processes of one program share a node.
  CallTree<Stack> tree;

  std::string sampled;  // such as "cpu-clock"; empty for scopes
  bool is_time = true;  // the weights are nanoseconds
  std::vector<std::string> problems;
};

// The scopes and samples that count.
struct ProfileChoice {
  GroupRanges range = {};                                         // in which they begin
  std::optional<std::unordered_set<std::uint64_t>> threads = {};  // by serial
};

// The self time of each stack of scopes.
StackProfile profile_of_scopes(Trace& trace, const ProfileChoice& choice = {});

// Where the trace has samples, their periods by the stack of scopes and then functions. Otherwise as above.
StackProfile best_profile_of(Trace& trace, const ProfileChoice& choice = {});

}  // namespace tacho
