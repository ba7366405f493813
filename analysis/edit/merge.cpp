#include "analysis/edit/merge.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "analysis/edit/description.hpp"
#include "analysis/edit/recording_writer.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

// Host names do not show this, because containers on one machine have their own. Without boot ids, this compares the
// dates at which the two clocks were zero, with some slack for corrections of the wall clock.
bool on_one_clock(const Recording& a, const Recording& b) {
  constexpr double kWallSlack = 10.0 * kSecond;
  if (!a.boot.empty() && !b.boot.empty()) return a.boot == b.boot;
  const auto zero = [](const Recording& each) {
    return static_cast<double>(each.start_wall) - static_cast<double>(each.start);
  };
  return std::abs(zero(a) - zero(b)) <= kWallSlack;
}

bool is_on_another_clock(const Trace& trace, const Recording& recording) {
  return recording.described &&
         !on_one_clock(*std::ranges::find(trace.recordings(), true, &Recording::described), recording);
}

std::string show_origin(const Recording& recording) {
  return fmt::format("{} (on {}, started {})", recording.files.front()->path, recording.host,
                     show_date(recording.start_wall));
}

}  // namespace

std::string clock_problem(const Trace& trace) {
  for (const Recording& recording : trace.recordings()) {
    if (!is_on_another_clock(trace, recording)) continue;
    return fmt::format(
        "{} and {} are of different machines, boots or time namespaces, so their times cannot be compared",
        show_origin(*std::ranges::find(trace.recordings(), true, &Recording::described)), show_origin(recording));
  }
  return "";
}

std::vector<std::string> merge_traces(Trace& trace, const std::string& path) {
  if (trace.recordings().size() > kMaxListed)
    throw std::runtime_error("a trace cannot hold more than 65,536 processes");
  NewTrace out(path, trace);
  std::vector<std::string> remarks;
  const std::vector<ChunkList> chunks = chunks_by_recording(trace);
  double copied = 0;
  for (const Recording& original : trace.recordings()) {
    Recording recording = original;
    if (is_on_another_clock(trace, original))
      recording.notes.emplace_back("Its times are of another machine or boot than the first process's.");
    if (recording.described && recording.pid != recording.os_pid) {
      remarks.push_back(fmt::format("{} has pid {} too, and shows with one from {} up", recording.files.front()->path,
                                    recording.os_pid, kFirstSparePid));
    }
    RecordingWriter writer(out, recording);
    const auto copy = [&](const ChunkPlace& place, const DecodedChunk& /*chunk*/) { writer.copy_chunk(place); };
    const auto total = static_cast<double>(trace.chunks().size() + 1);
    const double before = std::exchange(copied, copied + static_cast<double>(chunks[original.number].size()));
    trace.set_progress_part(before / total, copied / total);
    visit_chunks(trace, chunks[original.number], copy, DecodedStreams::none);
    writer.finish(standalone(std::move(recording)));
  }
  if (out.empty()) throw std::runtime_error("nothing in the traces can be read");
  out.finish();
  return remarks;
}

}  // namespace tacho
