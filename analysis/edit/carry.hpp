// Copies the events that are still in force at the start of a cut into its carried segments (docs/format.md).
#pragma once

#include <unordered_map>

#include "analysis/edit/cut_start.hpp"
#include "analysis/edit/recording_writer.hpp"

namespace tacho {

// `chunks` are those of the recording, and the cut ends at `to`. Returns, for the stream of each thread that is alive
// at the start, the index of its first event in the range.
std::unordered_map<std::uint64_t, std::uint64_t> write_carried(Trace& trace, const ChunkList& chunks, CutStart start,
                                                               Nanos to, RecordingWriter& writer);

}  // namespace tacho
