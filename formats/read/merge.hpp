// The reader's state. trace_reader.cpp picks the cursor that is earliest, and making_events.cpp takes its next step.
#pragma once

#include <map>
#include <optional>

#include "formats/read/chunk_index.hpp"
#include "formats/read/fibers.hpp"
#include "formats/read/link_categories.hpp"
#include "formats/read/segment_decoder.hpp"
#include "formats/read/threads.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

// What all passes over a trace have in common.
struct TraceReader::Shared {
  Shared(const std::filesystem::path& path, Progress progress) : bytes(path), progress(std::move(progress)) {}

  TraceBytes bytes;
  Vocabulary vocabulary;
  Progress progress;
};

class TraceReader::Merge {
 public:
  explicit Merge(Shared& shared);

  const Event* next() {
    // Most events follow another of the same thread, and need neither the heap nor the tables.
    if (Cursor* cursor = current_.get();
        cursor != nullptr && cursor->phase == Cursor::Phase::events && !ended_threads_) {
      if (cursor->has_event && cursor->time < others_from_ && deliver(*cursor)) return &event_;
    }
    return next_slowly();
  }

  std::span<const ScopeStep> next_scopes();

  const Thread* find_thread(const Recording& recording, std::uint32_t tid) {
    return threads_.find(number_of(recording), tid);
  }
  [[nodiscard]] std::uint64_t interruptions(const Recording& recording) const {
    return tallies_[number_of(recording)].interruptions;
  }
  [[nodiscard]] bool has_strayed_scopes() const {
    return ended_elsewhere_ || (unmatched_end_ && (open_at_exit_ || open_scopes_ > 0));
  }
  [[nodiscard]] std::map<NameId, std::uint64_t> unended_scopes() const;

  TraceBytes& bytes;
  Vocabulary& vocabulary;
  Damage damage;
  ChunkDecoder decoder{vocabulary};
  ChunkIndex index;
  std::uint64_t breaks = 0;

 private:
  struct Cursor;

  struct Stream : LiveStream {
    Nanos last_time = 0;  // of its finished segments
    Cursor* active = nullptr;
    std::vector<std::unique_ptr<Cursor>> queued;  // latest first; they wait for `active`, whatever their times say
  };

  struct Cursor {
    enum class Phase { waiting, binding, restoring, events, ending_brought, crash, lost };

    Phase phase = Phase::waiting;
    Nanos time = 0;           // of its next step
    std::uint64_t order = 0;  // in the file
    std::uint32_t recording = 0;
    std::shared_ptr<const DecodedChunk> chunk;
    const Segment* segment = nullptr;
    const ChunkIndex::Resumption* resumption = nullptr;
    std::size_t kept_depth = 0;    // the scopes that were open before the segment and still are
    std::size_t kept_brought = 0;  // of a fiber's scopes, those that a `fiber_end` leaves open
    Stream* stream = nullptr;
    std::unique_ptr<SegmentDecoder> decoder;
    bool has_event = false;

    [[nodiscard]] bool gives_own_event() const {
      return phase == Phase::events && has_event && stream != nullptr && stream->thread != nullptr;
    }
  };

  struct HeapEntry {
    Nanos time;
    std::unique_ptr<Cursor> cursor;

    bool operator>(const HeapEntry& other) const {
      return time != other.time ? time > other.time : cursor->order > other.cursor->order;
    }
  };

  // What the events so far say of a recording.
  struct Tally {
    std::uint64_t lost = 0;
    Nanos switches_known_until = -1;
    std::uint64_t pauses = 0;
    std::uint64_t interruptions = 0;
  };

  [[nodiscard]] std::uint32_t number_of(const Recording& recording) const {
    std::uint32_t number = 0;
    while (&index.recordings()[number] != &recording) ++number;
    return number;
  }

  const Event* next_slowly();
  bool pick_earliest();
  void push(std::unique_ptr<Cursor> cursor);
  void load(const ChunkIndex::Entry& entry);
  void give_up(const std::string& limit);

  // Each takes a step, and returns whether that made an event.
  bool step(Cursor& cursor);
  void activate(Cursor& cursor);
  bool bind(Cursor& cursor);
  bool restore(Cursor& cursor);
  bool deliver(Cursor& cursor);
  bool deliver_unusual_end(Cursor& cursor, LiveThread& thread);
  bool deliver_other(Cursor& cursor, const Site& site);
  bool follow_fiber(LiveThread& thread);
  bool end_brought(Cursor& cursor);
  bool forget_fiber(const Cursor& cursor, LiveThread& thread);
  bool deliver_about_thread(Cursor& cursor, const Site& site);
  bool deliver_final(Cursor& cursor);
  void retire();

  void fetch(Cursor& cursor) const {
    cursor.has_event = cursor.decoder->advance();
    cursor.time = cursor.decoder->time();
  }
  void start_event(const Cursor& cursor, const Site& site, const Thread* thread);
  void read_payload(Cursor& cursor, const Site& site);
  bool open_scope(LiveThread& thread);
  bool close_scope(const Cursor& cursor, LiveThread& thread, EventType type);
  bool rename(const Cursor& cursor, LiveThread& thread, std::string_view name);
  bool end_thread(const Cursor& cursor, LiveThread& thread);
  LiveThread& thread_for(const Cursor& cursor, std::uint32_t tid);

  const Progress& progress_;
  std::uint64_t loaded_payload_ = 0;
  std::size_t loaded_bytes_ = 0;
  std::size_t open_scopes_ = 0;
  bool ended_threads_ = false;
  bool given_up_ = false;
  bool unmatched_end_ = false;
  bool open_at_exit_ = false;
  std::optional<std::uint64_t> last_to_skip_;  // the serial of the last thread that skipped an end
  bool ended_elsewhere_ = false;               // another thread then had an end too many

  const Site* const name_site_ = vocabulary.made_site(EventType::thread_name, "thread_name");
  const Site* const exit_site_ = vocabulary.made_site(EventType::thread_exit, "thread_exit");
  const Site* const crash_site_ = vocabulary.made_site(EventType::crash, "crash");
  const Site* const lost_site_ = vocabulary.made_site(EventType::lost, "lost");
  const Site* const leave_site_ = vocabulary.made_site(EventType::fiber_leave, "fiber_leave");
  const Site* const unknown_site_ = vocabulary.made_site(EventType::begin, "begin", "tacho:unknown");

  std::map<NameId, std::uint64_t> unended_;  // skipped, or left by a thread that has ended
  std::vector<Tally> tallies_;
  Threads threads_;
  LinkCategories links_{vocabulary.names()};
  Fibers fibers_{open_scopes_};
  std::shared_ptr<const DecodedChunk> event_chunk_;  // keeps the last event's text valid
  std::map<std::pair<std::uint32_t, std::uint64_t>, Stream> streams_;
  std::vector<HeapEntry> own_events_;  // the cursors whose next step is a thread's own event
  std::vector<HeapEntry> all_else_;
  std::unique_ptr<Cursor> current_;
  Nanos others_from_ = 0;  // no other cursor or chunk has anything earlier
  Nanos next_chunk_ = 0;   // no chunk that is not loaded has anything earlier
  Nanos barrier_ = 0;      // the same, leaving out other threads' own events

  Event event_;
  std::vector<Argument> arguments_;
  SegmentDecoder::Steps steps_;
};

}  // namespace tacho
