// Writes one recording to a new trace: chunks as they are, and parts of their segments.
#pragma once

#include <limits>
#include <optional>

#include "analysis/edit/chunk_builder.hpp"
#include "analysis/edit/new_trace.hpp"

namespace tacho {

// The events of a segment that are at or past both lower bounds, and before `to`.
struct SegmentPart {
  std::uint64_t from_index = 0;
  Nanos from = 0;
  Nanos to = std::numeric_limits<Nanos>::max();
  Nanos floor = 0;  // earlier times are raised to this one first
};

class RecordingWriter {
 public:
  // Writes the first about chunk.
  RecordingWriter(NewTrace& out, const Recording& recording);

  // Copies a whole chunk.
  void copy(StoredTrace& source, const ChunkPlace& place);

  // Copies part of a segment, if it has any events. Returns the last time that it read.
  Nanos copy(StoredTrace& source, const ChunkPlace& place, const DecodedChunk& chunk, const Segment& segment,
             const SegmentPart& part);

  // Opens a segment with sites of `source`, for the caller to fill and close.
  ChunkBuilder& open_segment(const StoredTrace& source, const Segment& segment);

  // Ends the chunk of the segments so far. It must be called before their source changes or goes.
  void flush();

  // Writes the last about chunk.
  void finish(Recording recording);

 private:
  void add_about(const Recording& recording);

  NewTrace& out_;
  std::uint64_t id_;
  std::uint64_t first_sequence_;
  std::uint64_t sequence_;
  Nanos wall_offset_;
  std::optional<ChunkBuilder> builder_;
};

}  // namespace tacho
