// Writes an events chunk as docs/format.md describes it: the lists of sites and segments, the columns, and their
// compression. It works only in the memory that it is given, so a signal handler may use it.
//
// The calls for a chunk come in this order. A site may be added at any point before its number is needed.
//
//   start_chunk()
//     open_segment(), add_open_scope() for each listed scope
//       for each event: its name and values, then add_event(); or add_end()
//     close_segment()
//   finish_chunk()
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <utility>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "formats/field.hpp"

struct ZSTD_CCtx_s;

namespace tacho {

class ChunkWriter {
 public:
  struct Capacity {
    std::size_t events;
    std::size_t bytes;  // for each of the values, the text, the list of sites and the list of segments
  };
  static std::size_t memory_needed(Capacity capacity);

  // `memory` is aligned to 8 bytes and may hold anything. If it is too small, the writer is not usable.
  ChunkWriter(std::span<std::uint8_t> memory, Capacity capacity);
  [[nodiscard]] bool usable() const { return zstd_ != nullptr; }

  // Discards any unfinished chunk.
  void start_chunk();
  // Returns nothing if the chunk has outgrown its capacity or the format's limits. The anchors enclose all ticks of the
  // threads' segments. The payload is valid until the next chunk starts; the caller sets `recording` and `sequence`.
  std::optional<Chunk> finish_chunk(std::span<const Anchor> anchors);

  // Takes what SiteDescription::encode() wrote, and returns the site's number in this chunk.
  std::size_t add_site(Bytes entry) {
    site_list_.string(as_text(entry));
    return sites_++;
  }

  // Times are stored most compactly if they are multiples of `step` ticks apart. The stream has `depth` scopes open,
  // of which the outermost `listed` follow.
  void open_segment(std::uint32_t step, std::uint32_t depth, std::size_t listed);
  void add_open_scope(std::size_t site, std::uint64_t index, Nanos begin, std::string_view name);

  struct SegmentEntry {
    std::uint64_t stream;
    std::uint32_t flags;
    std::uint32_t tid;
    std::string_view os_name;
    std::string_view given_name;
    std::uint64_t first_index;
    Ticks first_tick;  // from which the first event's delta counts
    Nanos start;       // no event of the segment is earlier
    Nanos end;         // no event of the segment is later
  };
  void close_segment(const SegmentEntry& entry);

  // `delta` is the ticks since the segment's previous event. Check events() against the capacity first.
  void add_event(std::size_t site, bool opens_scope, std::uint64_t delta);
  void add_end(std::uint64_t delta);
  // The header counts only the program's events. Call this for each of Tacho's own, and for each end of such a scope.
  void count_own_event() { ++own_events_; }

  // The value of a field whose storage is integer or fixed.
  void add_number(std::size_t site, std::size_t field, FieldType type, std::uint64_t bits) {
    add_predicted(type, bits, predictions_.at(site, field));
  }
  // An event's own name, or a value whose storage is bytes. `flags` are kBytesCut and kBytesNull.
  void add_text(std::string_view text, std::uint64_t flags = 0) {
    columns_[kValues].varint(text.size() << kBytesFlagBits | flags);
    columns_[kText].bytes(as_bytes(text));
  }
  // A field of pairs is a count, and then for each pair add_pair_key() and either add_pair_number() or add_text().
  void add_pair_count(std::size_t count) { columns_[kValues].varint(count); }
  void add_pair_key(std::string_view key, FieldType type, std::uint64_t flags = 0) {
    add_text(key, flags);
    columns_[kValues].fixed(type);
  }
  void add_pair_number(FieldType type, std::uint64_t bits) {
    std::uint64_t none = 0;
    add_predicted(type, bits, none);
  }

  // Lets the caller undo the values of an event that turns out to be damaged or too large.
  using ValuesMark = std::pair<std::size_t, std::size_t>;
  [[nodiscard]] ValuesMark mark_values() const { return {columns_[kValues].size(), columns_[kText].size()}; }
  [[nodiscard]] bool values_fit() const { return columns_[kValues].ok() && columns_[kText].ok(); }
  void rewind_values(ValuesMark mark) {
    columns_[kValues].rewind(mark.first);
    columns_[kText].rewind(mark.second);
  }

  // The ends of the columns of codes and times. A tight loop keeps a copy in registers, adds the events whose deltas
  // are below kMaxSteps through that, and stores it back.
  static constexpr std::uint64_t kMaxSteps = kEscape * 256;
  struct Tail {
    void add_end(std::uint64_t steps) {
      *code++ = kEndCode;
      *(std::exchange(after_begin, false) ? leaf++ : gap++) = static_cast<std::uint16_t>(steps);
    }
    void add_event(std::uint8_t site_code, bool opens_scope, std::uint64_t steps) {
      *code++ = site_code;
      *gap++ = static_cast<std::uint16_t>(steps);
      after_begin = opens_scope;
    }

    std::uint8_t* code;
    std::uint16_t* gap;  // these two are split into their low and high bytes when the chunk is finished
    std::uint16_t* leaf;
    bool after_begin;
  };
  [[nodiscard]] Tail& tail() { return tail_; }

  // The code for the next event of this site. A high site's number goes to the extra column.
  static constexpr std::size_t kShortCodes = kEscape - 1;
  std::uint8_t take_code(std::size_t site) {
    if (site < kShortCodes) return static_cast<std::uint8_t>(site + 1);
    columns_[kExtra].varint(site);
    return kEscape;
  }

  // Divides a delta by the segment's step, by multiplying with its modular inverse. An inexact result is huge.
  struct StepDivider {
    [[nodiscard]] std::uint64_t operator()(std::uint64_t delta) const { return std::rotr(delta * inverse, twos); }
    std::uint64_t inverse;
    int twos;
  };
  [[nodiscard]] StepDivider divider() const { return divider_; }

  [[nodiscard]] std::size_t sites() const { return sites_; }
  [[nodiscard]] std::size_t segments() const { return segments_; }
  [[nodiscard]] std::size_t events() const { return static_cast<std::size_t>(tail_.code - start_.code); }
  // Both sizes are before compression.
  [[nodiscard]] std::size_t directory_bytes() const { return site_list_.size() + segment_list_.size(); }
  [[nodiscard]] std::size_t event_bytes() const {
    return 3 * events() + columns_[kExtra].size() + columns_[kValues].size() + columns_[kText].size();
  }

 private:
  void add_predicted(FieldType type, std::uint64_t bits, std::uint64_t& prediction) {
    if (storage_of(type) == FieldStorage::fixed) return columns_[kValues].fixed(bits);
    columns_[kValues].zigzag(bits - std::exchange(prediction, bits));
  }
  std::uint64_t take_steps(std::uint64_t delta);
  void split_times(std::span<const std::uint16_t> times, Column low);
  bool compress(Column column);

  ZSTD_CCtx_s* zstd_ = nullptr;
  std::array<ByteWriter, kColumns> columns_;
  Tail start_{};
  Tail tail_{};
  ByteWriter site_list_;
  ByteWriter segment_list_;
  ByteWriter payload_;
  std::size_t sites_ = 0;
  std::size_t segments_ = 0;
  std::size_t own_events_ = 0;
  Nanos first_time_ = 0;
  Nanos last_time_ = 0;

  // The open segment. The last fields of its entry are known first, so they are written to `entry_` first.
  ByteWriter entry_;
  std::size_t events_before_ = 0;
  StepDivider divider_{};
  Predictions predictions_;
};

}  // namespace tacho
