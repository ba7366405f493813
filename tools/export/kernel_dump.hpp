// The lines of `tacho dump` for tracepoints and samples.
#pragma once

#include <map>

#include "analysis/kernel/kernel_decoder.hpp"
#include "analysis/symbols/call_stacks.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

class KernelDumper {
 public:
  KernelDumper(const TraceReader& reader, JsonWriter& json) : reader_(reader), json_(json), decoder_(reader) {}

  static bool handles(const Event& event) {
    return event.type == EventType::kernel || event.type == EventType::sample || event.type == EventType::stack;
  }
  // Writes whole lines, or none.
  void write(const Event& event);

  // Adds members to the line of a call stack that the program recorded.
  void write_call_stack(const Event& event);

  // Adds members to the line of a switch_out, wake_up or switch_reason.
  void write_scheduling(const Event& event);

  [[nodiscard]] std::vector<std::string> problems() const;

 private:
  void write_head(std::string_view type, const Event& event, std::string_view name);
  void write_kernel(const Event& event, const KernelEvent& kernel);
  void write_stack(const CallStack& stack);
  void write_held_stack(const Recording* recording, std::uint32_t tid, std::string_view name);

  const TraceReader& reader_;
  JsonWriter& json_;
  KernelDecoder decoder_;
  CallStacks stacks_;
  std::map<std::tuple<const Recording*, std::uint32_t, std::string_view>, CallStack> held_;  // for the next such event
};

}  // namespace tacho
