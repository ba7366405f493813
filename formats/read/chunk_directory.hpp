// The columns of an events chunk, and what its directory lists: anchors, sites and segments (docs/format.md).
// This needs no other chunk and no table of names, so any thread can do it.
#pragma once

#include <array>
#include <vector>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "formats/read/event.hpp"

namespace tacho {

// A site as its chunk lists it, with what decoding needs to know of it.
struct ChunkSite {
  std::string_view entry;
  std::uint32_t hash = 0;  // of the entry, for Interner
  Bytes field_types = {};
  EventType type = EventType::end;
  std::uint16_t name_hash = 0;
  bool named_by_event = false;
  bool is_plain = false;      // it opens one of the program's scopes, which has no id and is not idle
  bool is_about_tid = false;  // its first field is the tid of a thread that the event concerns
  bool needs_text = false;    // its events cannot be told apart or followed without their text
  std::optional<std::string_view> renames_to = {};  // of a `rename`; empty where each event has its own name
  bool has_id = false;
};

struct ListedScope {
  const Site* site;  // null until the chunk's names have been looked up
  std::uint64_t index;
  Nanos begin;
  std::string_view name;   // where the site has none
  std::uint32_t code = 0;  // of its site
};

struct Segment {
  std::uint64_t stream = 0;
  std::uint32_t flags = 0;
  std::uint32_t tid = 0;
  std::string_view os_name;
  std::string_view given_name;
  std::uint64_t first_index = 0;
  std::uint64_t events = 0;
  Nanos start = 0;
  Ticks first_tick{};
  std::uint64_t step = 0;
  std::array<std::size_t, kColumns> offsets{};
  std::uint32_t depth = 0;
  std::vector<ListedScope> open;

  [[nodiscard]] bool of_collector() const { return (flags & kCollectorStream) != 0; }
};

// Its text points into its own memory, which it keeps for the next chunk.
class ChunkDirectory {
 public:
  // Each returns false if the chunk is malformed or past a limit. `payload` must stay until the last decompress().
  bool read(Bytes payload);
  bool decompress(Column column);

  // As read(), but leaves the sites and the segments unread.
  bool read_only_anchors(Bytes payload);

  // Has its full size even if it has not been decompressed.
  [[nodiscard]] Bytes column(Column column) const { return columns_[column]; }
  [[nodiscard]] std::size_t plain_size() const { return plain_size_; }

  std::vector<Anchor> anchors;
  std::vector<ChunkSite> sites;  // by code: site n is at n + 1, and the first stands for an end
  std::vector<Segment> segments;

 private:
  bool find_columns(Bytes payload);
  bool read_anchors(ByteReader& in);
  bool read_sites(ByteReader& in);
  bool read_segment(ByteReader in, Segment& segment) const;

  std::array<Bytes, kColumns> frames_;
  std::array<std::span<std::uint8_t>, kColumns> columns_;
  std::size_t plain_size_ = 0;
  std::vector<std::uint8_t> memory_;
};

}  // namespace tacho
