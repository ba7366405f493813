// Decides from the chunks' directories which segments a pass reads, and in what order their chunks are loaded.
//
// A pass over a time range must know the state at its start. Each segment lists its open scopes, so most segments
// before the range can be skipped. These cannot: the collectors', those that may hold something that lasts (a span, a
// lock, an allocation, a loss), those in which a scope that is still open began, and each thread's first and last.
#pragma once

#include <bitset>
#include <map>
#include <vector>

#include "formats/read/chunk_decoder.hpp"
#include "formats/read/recording_groups.hpp"

namespace tacho {

struct ReadOptions {
  // In the order of time; none means all. Every event in these ranges is given, with the right state of threads,
  // scopes, spans, fibers and locks. Outside them, only some events are.
  std::vector<TimeRange> ranges = {};

  // Without it, the begins of scopes come without their arguments.
  bool scope_arguments = true;

  // Without it, allocations and frees outside the ranges may be skipped.
  bool all_allocations = true;

  // The only group of recordings to read.
  std::optional<std::size_t> group = {};
};

// What planning needs of a chunk's directory.
struct ChunkOutline {
  struct OpenAtStart {
    std::uint64_t index;  // of its begin in the stream
    Nanos begin;
  };

  struct SegmentOutline {
    std::uint64_t stream;
    std::uint64_t first_index;
    std::uint64_t events;
    Nanos start;
    bool of_collector;
    bool is_carried;
    bool lists_all;  // of its open scopes
    std::vector<OpenAtStart> open;
  };

  std::vector<SegmentOutline> segments;
  bool has_lasting_events = false;
  bool has_late_arguments = false;
  bool has_fibers = false;
  bool has_losses = false;
  bool has_allocations = false;
  std::bitset<64> types;  // of its sites, by EventType
};

// One for each of the index's chunks. That of a malformed chunk has no segments.
std::vector<ChunkOutline> outline_chunks(const ChunkIndex& index, ThreadPool& pool);

// A segment that follows a piece of its stream that is not read.
struct Resumption {
  std::uint64_t missing_from;  // the index of the first event of that piece
  Nanos time;                  // of the first open scope that began in that piece; else the segment's start
  bool is_loss;                // some of the piece is not in the file, rather than just skipped
};

// While a recording is being made, its newest events come again and again, with times that may differ a little.
struct LiveSegment {
  std::uint64_t first_new_event;  // the index of the first that no earlier chunk had; 0 if that is all of them
  Nanos start;                    // no earlier than that of its stream's earlier segments
};

struct PlannedChunk {
  const ChunkPlace* place;
  Nanos time;  // no event of the chunk, restored ones included, is earlier
  DecodeRequest request;
  std::uint64_t order = 0;                             // of two segments with equal times, the lower comes first
  std::map<std::size_t, Resumption> resumptions = {};  // by the segment's position in the directory

  std::vector<LiveSegment> live_segments = {};  // by the same position, for a recording that is still being made
};

// Earliest first. `outlines` may be empty if the options have no ranges and the index has no gaps. Without ranges, all
// is read.
std::vector<PlannedChunk> plan_reading(const ChunkIndex& index, const RecordingGroup& group,
                                       std::span<const ChunkOutline> outlines, const ReadOptions& options);

}  // namespace tacho
