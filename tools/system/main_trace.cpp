#include "tools/system/main_trace.hpp"

#include <algorithm>
#include <filesystem>
#include <tuple>

#include "formats/read/trace.hpp"
#include "formats/write/trace_file.hpp"

namespace tacho {

void RecordedTrace::read_description() {
  try {
    const Trace trace(path);
    const Recording& recording = trace.recordings().front();
    program = recording.program;
    pid = recording.os_pid;
    is_part = recording.ending == EndingKind::snapshot || recording.ending_detail == "rotated";
    size = trace.file_size();
    for (const auto& [key, value] : recording.metadata) {
      if (key == "preload") preload = value;
    }
  } catch (const UnreadableTrace&) {
    // Ignore the error: the command that later reads this trace will report it.
  }
}

void give_name_to_main_trace(std::vector<RecordedTrace>& traces, const std::string& wanted, std::uint32_t command_pid) {
  const auto named = std::ranges::find(traces, wanted, &RecordedTrace::path);
  if (named == traces.end() || named->preload.empty()) return;
  const auto best = std::ranges::max_element(traces, {}, [&](const RecordedTrace& trace) {
    const bool has_trace_points = trace.preload.empty() && trace.size != 0;
    return std::tuple(!trace.is_part, has_trace_points, trace.preload == "frames",
                      trace.preload == "loop" && trace.pid == command_pid, trace.size);
  });
  if (best == named) return;
  const std::string spare(sibling_of(wanted, "swapped-", named->pid).view());
  std::filesystem::rename(wanted, spare);
  std::filesystem::rename(best->path, wanted);
  std::filesystem::rename(spare, best->path);
  std::swap(named->path, best->path);
  std::iter_swap(named, best);
}

}  // namespace tacho
