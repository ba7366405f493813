// Names the addresses of samples and stacks.
#pragma once

#include <map>
#include <string>
#include <unordered_set>
#include <vector>

#include "analysis/symbols/symbols.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

struct SourceLine {
  auto operator<=>(const SourceLine&) const = default;  // NOLINT(modernize-use-nullptr)

  std::string function;
  std::string file;  // empty without debug information
  int line = 0;
};

struct CallStack {
  std::vector<std::string_view> functions;  // innermost first, inlined ones too; never empty
  bool cut_short = false;                   // it does not reach the start of its thread
  // Where the thread was outside the kernel: for code inlined from a system header, the line that uses it.
  const SourceLine* line = nullptr;

  // For each of `functions`, the name under which its samples are counted. Code inlined from a system header takes its
  // caller's name, and all of a module's unnamed code has one name, so that neither hides where the time went.
  std::vector<std::string_view> counted_as;

  // The named functions that are not inlined; whether the innermost frame is the first of them; and that frame's file.
  std::vector<std::string_view> compiled_functions;
  bool is_named = false;
  std::string_view module;
};

class CallStacks {
 public:
  // For any event with `addresses`. The stack is valid until the next call, and its names as long as this object.
  const CallStack& of(const Event& event);
  const CallStack& of(const Recording& recording, Nanos time, std::string_view addresses);

  Symbols& symbols() { return symbols_; }

  // A sentence for each thing that is wrong with the stacks so far.
  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  struct Place {
    std::vector<std::string_view> functions;
    std::vector<std::string_view> counted_as;
    SourceLine line;
    bool is_named = true;
    bool starts_thread = false;
    bool in_runtime = false;  // a part of the system's libraries that has no name here
  };

  const Place& place_of(const Recording& recording, const LoadedModule& module, std::uint64_t address);

  const Place& place_of(const JitFunction& function);

  Symbols symbols_;
  std::unordered_set<std::string> names_;
  std::map<std::pair<const LoadedModule*, std::uint64_t>, Place> places_;
  std::map<const JitFunction*, Place> jit_places_;
  CallStack stack_;
  std::uint64_t stacks_ = 0;
  std::uint64_t cut_short_ = 0;
};

// The samples that make a trace's flame graph: PROFILE's, or else those of the first sample: item. Empty if there are
// none.
std::string_view profiled_counter(const Trace& trace);

}  // namespace tacho
