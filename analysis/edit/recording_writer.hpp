// Writes one recording to a new trace: whole chunks as they are, and other events in new chunks.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/edit/new_trace.hpp"
#include "analysis/edit/stored_events.hpp"
#include "formats/write/chunk_writer.hpp"
#include "platform/mapping.hpp"

namespace tacho {

// Chooses the events of a segment that have at least this index and are in the range.
struct SegmentPart {
  std::uint64_t first_index = 0;
  Nanos earliest = 0;  // a chosen event that is earlier is moved to this time
  TimeRange range = {};
};

class RecordingWriter {
 public:
  // Writes the first about chunk. Every failure throws.
  RecordingWriter(ChunkDestination& out, const Recording& recording);

  void copy_chunk(const ChunkPlace& place);

  // An empty segment is always copied. Returns whether the segment has events after the range.
  bool copy_part(const DecodedChunk& chunk, const DecodedSegment& decoded, const SegmentPart& part);

  // Writes a segment with new events. The text of both must stay valid until end_segment().
  void begin_segment(const Segment& segment);
  void add(const StoredEvent& event);
  void end_segment();

  // Ends the new chunk, if there is one. Call it before the sites of its events are destroyed.
  void flush();

  // Writes the last about chunk.
  void finish(Recording recording);

 private:
  [[nodiscard]] bool is_full() const;
  std::size_t number_of(const Site& site);
  void add_values(const StoredEvent& event, std::size_t site);
  void add_about(const Recording& recording);

  ChunkDestination& out_;
  std::uint64_t id_;
  std::uint64_t first_sequence_;
  std::uint64_t sequence_;
  std::uint64_t wall_offset_;  // nanoseconds since 1970, minus the trace's time

  // The new chunk, whose ticks are nanoseconds.
  Mapping memory_;
  ChunkWriter chunk_;
  tsl::robin_map<const Site*, std::size_t> site_numbers_;
  TimeRange times_{kNever, 0};
  ChunkWriter::SegmentEntry entry_{};
  Segment rest_;  // the stream's state after the last event, from which another segment can go on
};

}  // namespace tacho
