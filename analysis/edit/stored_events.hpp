// A trace's chunks and events as they are stored, for copying them to another trace.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "formats/read/segment_cursor.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

// The numbers in Trace::chunks() of some chunks, in file order.
using ChunkList = std::vector<std::size_t>;

// A list for each of the trace's recordings.
std::vector<ChunkList> chunks_by_recording(const Trace& trace);

// Which segments of a chunk are decoded. Its directory always is, and is all that is needed to copy it whole.
enum class DecodedStreams { all, collectors, none };

// Decodes the chunks in parallel and visits them in order. A malformed one is left out, and counts as damage.
void visit_chunks(Trace& trace, std::span<const std::size_t> chunks,
                  const std::function<void(const ChunkPlace&, const DecodedChunk&)>& visit,
                  DecodedStreams streams = DecodedStreams::all);

// Visits one chunk with all of its segments decoded.
void visit_whole_chunk(Trace& trace, const ChunkPlace& place, const std::function<void(const DecodedChunk&)>& visit);

struct StoredEvent {
  const Site* site = nullptr;  // null for the end of a scope
  Nanos time = 0;
  std::uint64_t index = 0;            // in its stream
  Argument name = {};                 // if the site has none
  std::vector<Argument> fields = {};  // a field of pairs is their count, followed by the pairs

  [[nodiscard]] bool is(EventType type) const { return site != nullptr && site->type == type; }

  // Both functions are for integer fields. A field that the event lacks reads as 0 and cannot be set.
  [[nodiscard]] std::uint64_t number(Field field) const;
  void set_number(Field field, std::uint64_t value);
};

// A cursor that can read the event that it is at.
class StoredEvents : public SegmentCursor {
 public:
  StoredEvents(const DecodedChunk& chunk, const DecodedSegment& segment) : SegmentCursor(segment, 0), chunk_(chunk) {}

  [[nodiscard]] const Site* site() const { return chunk_.meanings[code()].site; }
  [[nodiscard]] bool is(EventType type) const { return site() != nullptr && site()->type == type; }

  // The result is valid until the next call, and its text for as long as the chunk.
  StoredEvent& read(bool with_fields = true);

 private:
  const DecodedChunk& chunk_;
  StoredEvent event_;
};

}  // namespace tacho
