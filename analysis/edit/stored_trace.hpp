// A trace's chunks and events as they are stored, below the reader's stitching of threads and scopes.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "formats/read/chunk_index.hpp"
#include "formats/read/segment_decoder.hpp"

namespace tacho {

struct ChunkPlace {
  std::uint64_t offset;
  ChunkHeader header;
};

class StoredTrace {
 public:
  // Checks every chunk. Throws UnreadableTrace, naming the file.
  explicit StoredTrace(const std::string& path, const TraceReader::Progress& progress = {});

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] const std::deque<Recording>& recordings() const { return index_->recordings(); }

  // The intact events chunks of one of recordings(), in file order.
  [[nodiscard]] const std::vector<ChunkPlace>& chunks(std::size_t recording) const { return chunks_[recording]; }

  // Valid until the next call of either.
  Bytes payload(const ChunkPlace& place);
  // Null for a malformed chunk, which then counts as damage.
  std::unique_ptr<DecodedChunk> decode(const ChunkPlace& place);

  void note_malformed(const ChunkPlace& place);

  [[nodiscard]] const Vocabulary& vocabulary() const { return vocabulary_; }
  [[nodiscard]] NameTable& names() { return vocabulary_.names(); }
  [[nodiscard]] const std::vector<std::string>& damage() const { return damage_.sentences(); }

 private:
  std::string path_;
  std::optional<TraceBytes> bytes_;
  Vocabulary vocabulary_;
  Damage damage_;
  ChunkDecoder decoder_{vocabulary_};
  std::optional<ChunkIndex> index_;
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
  [[nodiscard]] std::uint64_t number(std::string_view key) const;
  void set_number(std::string_view key, std::uint64_t value);
};

// The events of one segment. Their text is valid as long as the chunk.
class StoredEvents {
 public:
  // No time comes out earlier than `floor`.
  StoredEvents(const DecodedChunk& chunk, const Segment& segment, Nanos floor = 0)
      : decoder_(chunk, segment, floor), next_index_(segment.first_index) {}

  // Valid until the next call; null at the end.
  StoredEvent* next();

  // In the stream, of the event that next() gave last.
  [[nodiscard]] std::uint64_t index() const { return next_index_ - 1; }
  [[nodiscard]] bool malformed() const { return decoder_.malformed(); }

 private:
  SegmentDecoder decoder_;
  std::uint64_t next_index_;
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
