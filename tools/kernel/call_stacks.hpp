// Names the addresses of samples and stacks.
#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "tools/kernel/fields.hpp"
#include "tools/system/symbols.hpp"

namespace tacho {

struct CallStack {
  std::vector<std::string_view> functions;  // innermost first, inlined ones too; never empty
  bool cut_short = false;                   // it does not reach the start of its thread
};

class CallStacks {
 public:
  // For a `sample` or a `stack`. The stack is valid until the next call, and its names as long as this object.
  const CallStack& of(const Event& event);

  // A sentence for each thing that is wrong with the stacks so far.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  struct Place {
    std::vector<std::string_view> functions;
    bool starts_thread = false;
    bool in_runtime = false;  // a part of the C or C++ library that has no name here
  };

  const Place& place_of(const LoadedModule& module, std::uint64_t address);

  Symbols symbols_;
  std::unordered_set<std::string> names_;
  std::map<std::pair<const LoadedModule*, std::uint64_t>, Place> places_;
  CallStack stack_;
  std::uint64_t stacks_ = 0;
  std::uint64_t cut_short_ = 0;
};

}  // namespace tacho
