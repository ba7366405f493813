// The tracepoints and samples for which Perfetto has data of its own: interrupts, CPU states and call stacks.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "tools/export/timeline.hpp"

namespace tacho::perfetto {

class NativeKernelData {
 public:
  explicit NativeKernelData(Output& out) : out_(out) {}

  // As Timeline::kernel() and Timeline::sample().
  bool add(const KernelEvent& event, const Mark& mark);
  bool add(const Track& thread, const Event& event, const CallStack& stack);

 private:
  std::uint64_t intern(const CallStack& stack, TextBuffer& new_entries);

  Output& out_;
  std::unordered_map<std::string_view, std::uint64_t> frames_;
  std::map<std::vector<std::uint64_t>, std::uint64_t> stacks_;
};

}  // namespace tacho::perfetto
