// Walks the events of one segment. The time and site of the next event are known before its fields are read, so that
// segments can be merged.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "formats/reader/chunk_decoder.hpp"

namespace tacho {

class SegmentDecoder {
 public:
  SegmentDecoder(const DecodedChunk& chunk, const Segment& segment);

  // Moves to the next event. False at the end, and where the segment is malformed.
  bool advance() {
    if (left_ == 0) return false;
    --left_;
    const auto code = columns_[kCodes].fixed<std::uint8_t>();
    const bool ends_leaf = code == kEndCode && site_ != nullptr && site_->type == EventType::begin;
    site_ = nullptr;
    if (code != kEndCode) {
      site_number_ = code == kEscape ? columns_[kExtra].varint() : code - 1U;
      if (site_number_ >= chunk_.sites.size()) return fail();
      site_ = chunk_.sites[site_number_];
    }

    const auto low = columns_[ends_leaf ? kLeafLow : kGapLow].fixed<std::uint8_t>();
    const auto high = columns_[ends_leaf ? kLeafHigh : kGapHigh].fixed<std::uint8_t>();
    tick_ = tick_ + (high == kEscape ? columns_[kExtra].varint(kMaxTime) : (high * 256U + low) * step_);
    if (tick_ >= next_anchor_tick_ && !find_anchor()) return fail();
    time_ = std::max(anchor_.time + rate_.nanos(tick_ - anchor_.tick), start_);
    return true;
  }

  [[nodiscard]] Nanos time() const { return time_; }
  [[nodiscard]] const Site* site() const { return site_; }  // null for the end of a scope

  // For an event with a site, call these once each and in this order: read_name() only if the site has no name.
  Argument read_name() { return read_bytes({}); }
  void read_fields(std::vector<Argument>& into);

  // Ends the segment as malformed. Returns false.
  bool fail();
  [[nodiscard]] bool malformed() const;

 private:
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
  const Site* site_ = nullptr;
  std::size_t site_number_ = 0;

  bool ticks_are_times_;
  Anchor anchor_;
  Rate rate_;
  Ticks next_anchor_tick_{};
  Predictions predictions_;
};

}  // namespace tacho
