// A trace's chunks and events as they are stored, below the reader's stitching of threads and scopes.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/read/segment_cursor.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

class StoredTrace {
 public:
  // Checks every chunk. Throws UnreadableTrace, naming the file.
  explicit StoredTrace(const std::string& path, const Progress& progress = {});

  [[nodiscard]] const Trace& trace() const { return *trace_; }
  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::deque<Recording>& recordings() const { return trace_->recordings(); }

  // The intact events chunks of one of recordings(), in file order.
  [[nodiscard]] const std::vector<ChunkPlace>& chunks(std::size_t recording) const { return chunks_[recording]; }

  // Valid until the next call of either.
  Bytes payload(const ChunkPlace& place);
  // Null for a malformed chunk, which then counts as damage.
  std::unique_ptr<DecodedChunk> decode(const ChunkPlace& place);

  void note_malformed(const ChunkPlace& place);

  [[nodiscard]] const Vocabulary& vocabulary() const { return trace_->vocabulary(); }
  [[nodiscard]] NameTable& names() { return trace_->vocabulary().names(); }
  [[nodiscard]] const std::vector<std::string>& damage() const { return trace_->damage(); }

 private:
  std::string path_;
  std::unique_ptr<Trace> trace_;
  std::vector<std::uint8_t> room_;
  std::vector<std::vector<ChunkPlace>> chunks_;
  std::set<std::uint64_t> malformed_;
};

struct StoredEvent {
  const Site* site = nullptr;  // null for the end of a scope
  Nanos time = 0;
  Argument name = {};  // where the site has none
  std::vector<Argument> fields = {};

  [[nodiscard]] bool is(EventType type) const { return site != nullptr && site->type == type; }

  // The value of an integer field; 0 if there is none.
  [[nodiscard]] std::uint64_t number(Field field) const;
  void set_number(Field field, std::uint64_t value);
};

// The events of one segment. Their text is valid as long as the chunk.
class StoredEvents {
 public:
  // No time comes out earlier than `floor`.
  StoredEvents(const DecodedChunk& chunk, const Segment& segment, Nanos floor = 0)
      : chunk_(chunk),
        cursor_(chunk.segments[static_cast<std::size_t>(&segment - chunk.directory.segments.data())], floor) {}

  // Valid until the next call; null at the end.
  StoredEvent* next();

  // In the stream, of the event that next() gave last.
  [[nodiscard]] std::uint64_t index() const { return cursor_.index() - 1; }
  [[nodiscard]] bool malformed() const { return false; }

 private:
  const DecodedChunk& chunk_;
  SegmentCursor cursor_;
  StoredEvent event_;
};

// An event with a copy of its text.
class HeldEvent {
 public:
  HeldEvent() = default;
  explicit HeldEvent(const StoredEvent& event) { hold(event); }
  HeldEvent(HeldEvent&&) = default;
  HeldEvent& operator=(HeldEvent&&) = default;

  void hold(const StoredEvent& event);

  const StoredEvent& operator*() const { return event_; }
  const StoredEvent* operator->() const { return &event_; }

 private:
  StoredEvent event_;
  std::vector<char> text_;
};

}  // namespace tacho
