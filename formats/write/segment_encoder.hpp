// Adds one segment to a ChunkEncoder's chunk. This is the loop that every recorded event passes through.
#pragma once

#include <array>
#include <cstdint>

#include "formats/write/chunk_encoder.hpp"

namespace tacho {

class SegmentEncoder {
 public:
  // Adds the stream of the chunk's cursor from its position on, and moves the cursor. Returns whether it got to the
  // end: if not, the chunk is full. A stream ends early at a malformed record.
  static bool add_stream(ChunkEncoder& chunk, ChunkEncoder::Reach reach);

 private:
  using ChunkSite = ChunkEncoder::ChunkSite;
  enum class Stop { end, chunk_full, time_fell };

  // The position and the bounds of run_common()'s loop.
  struct Run {
    struct Begin {
      const Word* word;  // null for a scope that was open before the run
      const std::uint8_t* code;
    };

    const Word* word;
    Begin* top;
    std::uint64_t last;  // the last event's tick, less the base
    const Word* limit;
    const Word* end;
    const Begin* floor;
    const Begin* ceiling;
  };

  explicit SegmentEncoder(ChunkEncoder& chunk);
  Stop encode(ChunkEncoder::Reach reach);

  // Each of these returns nothing if it got to the end of the words.
  std::optional<Stop> encode_block(std::span<const Word> words);
  std::optional<Stop> encode_record(ByteReader& in);

  // The fast loop. Encodes records up to the first uncommon one: one that is watched, or whose time needs an escape.
  // Returns how many words it consumed.
  std::size_t encode_common(std::span<const Word> words);
  void run_common(Run& run);

  void encode_end(Ticks tick);
  bool encode_event(const ChunkSite& site, Ticks tick, ByteReader& in);
  // Encodes the event's name and fields, which start at `word`. Returns the word after them, or null if they are
  // damaged.
  const Word* encode_values(const ChunkSite& site, const Word* word, const Word* end);
  // Returns the ticks since the previous event.
  std::uint64_t advance_to(Ticks tick);

  // For the watcher. `fields` starts at the event's first field.
  void report_event(const ChunkSite& site, std::string_view name, Ticks tick, ByteReader fields);
  void report_parked_scopes(const Watcher::Place& place, Word recorded, Word hidden, Word blocks);

  // The segment starts with its first event, so that a stream with none adds nothing.
  void open(Ticks first);
  void close();

  ChunkEncoder& chunk_;
  ChunkWriter& writer_;
  StreamCursor& cursor_;
  StreamPosition& at_;
  const bool collector_;

  bool opened_ = false;
  std::size_t uncommon_run_ = 0;
  std::uint64_t first_index_ = 0;
  Ticks first_tick_{};
};

}  // namespace tacho
