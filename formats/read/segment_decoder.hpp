// Walks the events of one segment. The time and site of the next event are known before its fields are read, so that
// segments can be merged.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "formats/read/chunk_decoder.hpp"

namespace tacho {

class SegmentDecoder {
 public:
  using Steps = std::array<ScopeStep, 512>;

  // No time comes out earlier than `floor`.
  SegmentDecoder(const DecodedChunk& chunk, const Segment& segment, Nanos floor);

  // Moves to the next event. False at the end, and where the segment is malformed.
  bool advance();

  // Takes the present event and those after it, for as long as they are begins and ends before `until`, and keeps
  // `open` up to date. Arguments are passed over, so it stops at a begin with an id, and it leaves `floor` scopes
  // open. Returns how many it took, and in `more` what advance() did after the last.
  std::size_t take_scopes(Steps& into, Nanos until, std::vector<OpenScope>& open, std::size_t floor, NameTable& names,
                          bool& more);

  [[nodiscard]] Nanos time() const { return time_; }
  [[nodiscard]] const Site* site() const { return chunk_.sites[code_]; }  // null for the end of a scope

  // For an event with a site, call these once each and in this order: read_name() only if the site has no name.
  Argument read_name() { return read_bytes({}); }
  void read_fields(std::vector<Argument>& into);

  // Ends the segment as malformed. Returns false.
  bool fail();
  [[nodiscard]] bool malformed() const;

 private:
  // An event after the present one, with how far the columns have moved by then.
  struct Ahead {
    std::uint64_t tick;  // since the anchor
    std::uint32_t code;
    SiteBrief brief;
    std::uint32_t extra;
    std::uint32_t leaves;
  };

  std::size_t look_ahead(std::span<Ahead> into) const;
  bool find_anchor();
  Argument read_bytes(Argument argument);
  Argument read_value(Argument argument, std::uint64_t& prediction);

  const DecodedChunk& chunk_;
  std::array<ByteReader, kColumns> columns_;
  std::uint64_t left_;
  std::uint64_t step_;
  Nanos start_;
  Ticks tick_;
  Nanos time_ = 0;
  std::size_t code_ = 0;  // without its escape
  std::size_t reach_ = 8;
  std::vector<Argument> passed_over_;

  bool ticks_are_times_;
  Anchor anchor_;
  Rate rate_;
  Ticks next_anchor_tick_{};
  Predictions predictions_;
};

}  // namespace tacho
