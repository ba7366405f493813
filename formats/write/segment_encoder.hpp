// Adds one segment to a ChunkEncoder's columns: the loop that every recorded event passes through.
#pragma once

#include <array>
#include <cstdint>

#include "formats/write/chunk_encoder.hpp"

namespace tacho {

class SegmentEncoder {
 public:
  enum class Stop { end, chunk_full, time_fell };

  explicit SegmentEncoder(ChunkEncoder& chunk);

  Stop encode(ChunkEncoder::Reach reach);

 private:
  using ChunkSite = ChunkEncoder::ChunkSite;

  // Divides by the step with a multiplication. A delta that is no multiple gives a huge quotient.
  struct Divider {
    explicit Divider(std::uint64_t step);
    [[nodiscard]] std::uint64_t operator()(std::uint64_t delta) const { return std::rotr(delta * inverse, twos); }
    std::uint64_t inverse;
    int twos;
  };

  // Where run_common() is, and its bounds.
  struct Run {
    struct Begin {
      const Word* word;  // null for a scope that was open before the run
      const std::uint8_t* code;
    };

    const Word* word;
    std::uint8_t* code;
    std::uint16_t* gap;
    std::uint16_t* leaf;
    Begin* top;
    std::uint64_t last;  // the last event's tick, less the base
    const Word* limit;
    const Word* end;
    const Begin* floor;
    const Begin* ceiling;
  };

  // Each of these returns nothing if it got to the end of the words.
  std::optional<Stop> encode_block(std::span<const Word> words);
  std::optional<Stop> encode_record(ByteReader& in);

  // Takes the common records for as long as they last: ends, and events whose fields are all numbers, at times that
  // need no escape. Returns how many words they were.
  std::size_t encode_common(std::span<const Word> words);
  void run_common(Run& run);
  void encode_numbers(const ChunkSite& site, const Word* numbers);

  void encode_end(Ticks tick);
  bool encode_event(const ChunkSite& site, Ticks tick, ByteReader& in);
  void encode_time(Ticks tick, bool ends_leaf);
  void encode_value(FieldType type, std::uint64_t& prediction, ByteReader& in);
  std::string_view encode_bytes(ByteReader& in);

  // For the watcher. `fields` starts at the event's first field.
  void report_event(const ChunkSite& site, std::string_view name, Ticks tick, ByteReader fields);
  void report_parked_scopes(const Watcher::Place& place, Word recorded, Word hidden, Word blocks);

  // The segment starts with its first event, so that a stream with none adds nothing.
  void open(Ticks first);
  void close();
  void list_open_scopes();

  ChunkEncoder& chunk_;
  StreamCursor& cursor_;
  StreamPosition& at_;
  const bool collector_;
  const std::uint32_t step_;
  const Divider steps_;

  bool opened_ = false;
  bool after_begin_ = false;
  std::size_t uncommon_run_ = 0;
  std::uint64_t first_index_ = 0;
  Ticks first_tick_{};
  std::array<std::size_t, kColumns> offsets_{};
  Predictions predictions_;
};

}  // namespace tacho
