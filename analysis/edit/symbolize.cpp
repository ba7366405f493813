#include "analysis/edit/symbolize.hpp"

#include <algorithm>

#include "analysis/edit/description.hpp"
#include "analysis/edit/recording_writer.hpp"
#include "analysis/symbols/call_stacks.hpp"

namespace tacho {
namespace {

// The share of the work that finding the stacks is taken to be.
constexpr double kSearchShare = 0.9;

bool has_names(const ModuleSymbols& symbols) {
  return std::ranges::any_of(symbols, [](const auto& entry) { return !entry.second.front().function.empty(); });
}

bool uses_module(const Recording& recording, const ModuleKey& key) {
  const auto in_frame = [&](const StackFrame& frame) { return ModuleKey(frame.module, frame.build_id) == key; };
  const auto is_it = [&](const LoadedModule& module) { return ModuleKey(module.path, module.build_id) == key; };
  return std::ranges::any_of(recording.modules, is_it) ||
         (recording.crash && std::ranges::any_of(recording.crash->stack, in_frame));
}

}  // namespace

std::vector<std::string> symbolize_trace(Trace& trace, const std::string& path) {
  NewTrace out(path, trace);
  trace.set_progress_part(0, kSearchShare);
  TraceReader reader(trace, {.scope_arguments = false});
  CallStacks stacks;
  while (const Event* event = reader.next()) {
    if (event->find(Field::addresses) != nullptr) stacks.of(*event);
    if (reader.at_plain_scope()) reader.next_run();
  }

  const std::vector<ChunkList> chunks = chunks_by_recording(trace);
  for (const Recording& original : trace.recordings()) {
    Recording recording = standalone(original);
    for (std::size_t depth = 0; recording.crash && depth < recording.crash->stack.size(); ++depth) {
      stacks.symbols().find(recording.crash->stack[depth], depth > 0);
    }
    for (const auto& [module, symbols] : stacks.symbols().found()) {
      if (has_names(symbols) && uses_module(recording, module)) {
        recording.symbols[module] = std::make_shared<const ModuleSymbols>(symbols);
      }
    }
    RecordingWriter writer(out, recording);
    for (const std::size_t number : chunks[original.number]) writer.copy_chunk(trace.chunks()[number]);
    writer.finish(recording);
  }
  out.finish();
  return stacks.symbols().problems();
}

}  // namespace tacho
