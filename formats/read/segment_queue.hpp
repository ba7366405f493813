// Merges segments by time. Each has a cursor in a heap, from when its chunk is loaded until its last event.
#pragma once

#include <list>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "formats/read/chunk_loader.hpp"
#include "formats/read/segment_cursor.hpp"
#include "formats/read/threads.hpp"

namespace tacho {

constexpr std::size_t kMaxLiveThreads = 1'000'000;

struct StreamQueue;

// Where the reader is in one segment. A cursor without a segment stands for an event that the reader makes up.
struct Cursor {
  enum class Phase : std::uint8_t {
    waiting,    // for the earlier segments of its stream
    binding,    // its stream to a thread
    restoring,  // the scopes that it lists as open
    events,
    ending_brought,  // the scopes that a `fiber_end` ends
    crash,
    lost,  // the events that the recording counted as lost and that no `lost` event accounts for
  };

  Phase phase = Phase::waiting;
  Nanos time = 0;           // of its next step
  std::uint64_t order = 0;  // in the files
  std::uint32_t recording = 0;
  std::shared_ptr<const DecodedChunk> chunk = {};
  const DecodedSegment* decoded = nullptr;
  const Segment* segment = nullptr;
  const ChunkPlace* place = nullptr;
  std::optional<Resumption> resumption = {};
  std::uint64_t first_new_event = 0;  // see LiveSegment
  StreamQueue* stream = nullptr;      // null for a collector's
  SegmentCursor position = {};
  std::size_t kept_depth = 0;    // the scopes that were open before the segment and still are
  std::size_t kept_brought = 0;  // of a fiber's scopes, those that a `fiber_end` leaves open

  [[nodiscard]] const DecodedChunk::Meaning& meaning() const { return chunk->meanings[position.code()]; }

  void advance() {
    position.advance();
    time = position.time();
  }
};

struct StreamQueue : LiveStream {
  Nanos last_time = 0;     // of its finished segments
  EventPosition finished;  // the position after them
  Cursor* active = nullptr;
  std::list<std::unique_ptr<Cursor>> waiting;  // for `active`, whatever their times say
};

class SegmentQueue {
 public:
  SegmentQueue(Trace& trace, std::vector<PlannedChunk> plan) : trace_(trace), loader_(trace, std::move(plan)) {}

  // Drops what is left of the group before. Only this group's segments are given from now on.
  void begin_group(std::size_t group);

  // For a recording that is still being made.
  void add(PlannedChunk chunk);

  // The cursor whose next step is the earliest; null at the end. Ties go to the segment that is first in the file. The
  // cursor's chunk stays loaded until the next call, and for as long as any cursor is earlier than its last event.
  Cursor* earliest() {
    if (current_ && current_->time < others_from_ && !current_->position.done()) [[likely]]
      return current_.get();
    return pick_earliest();
  }

  // The one that earliest() gave last.
  [[nodiscard]] Cursor* current() const { return given_up_ ? nullptr : current_.get(); }

  // From `now` on, the first time at which an event outside a thread's stream may concern that thread.
  Nanos next_mention(std::uint32_t recording, std::uint32_t tid, Nanos now);

  // Ends the reading, with a note of damage that names the limit.
  void give_up(const std::string& limit);

 private:
  struct HeapEntry {
    Nanos time;
    std::unique_ptr<Cursor> cursor;

    bool operator>(const HeapEntry& other) const {
      return time != other.time ? time > other.time : cursor->order > other.cursor->order;
    }
  };

  using Times = std::vector<Nanos>;  // the earliest last

  Cursor* pick_earliest();
  void push(std::unique_ptr<Cursor> cursor);
  [[nodiscard]] Nanos first_unloaded() const;
  void load();
  void note_mentions(std::uint32_t recording, std::span<const DecodedChunk::Mention> mentions, Nanos now);
  void activate();
  void retire();
  Times& mentions_from(std::uint32_t recording, std::uint32_t tid, Nanos now);

  Trace& trace_;
  ChunkLoader loader_;
  std::size_t group_ = 0;
  std::vector<HeapEntry> heap_;
  std::unique_ptr<Cursor> current_;
  Nanos others_from_ = 0;  // no other cursor or chunk has anything earlier
  std::map<std::pair<std::uint32_t, std::uint64_t>, StreamQueue> streams_;
  std::unordered_map<std::uint64_t, Times> mentions_;  // by recording and tid
  std::size_t loaded_bytes_ = 0;
  bool given_up_ = false;
};

}  // namespace tacho
