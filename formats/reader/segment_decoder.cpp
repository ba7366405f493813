#include "formats/reader/segment_decoder.hpp"

#include <algorithm>

namespace tacho {

SegmentDecoder::SegmentDecoder(const DecodedChunk& chunk, const Segment& segment)
    : chunk_(chunk),
      left_(segment.events),
      step_(segment.step),
      start_(segment.start),
      tick_(segment.first_tick),
      ticks_are_times_(segment.of_collector()) {
  for (std::size_t column = kCodes; column < kColumns; ++column) {
    columns_[column] = ByteReader(chunk.columns[column]);
    columns_[column].bytes(segment.offsets[column]);
  }
  if (left_ > columns_[kCodes].left() || malformed()) fail();
}

bool SegmentDecoder::fail() {
  left_ = 0;
  columns_[kDirectory].fail();
  return false;
}

bool SegmentDecoder::malformed() const { return !std::ranges::all_of(columns_, &ByteReader::ok); }

bool SegmentDecoder::find_anchor() {
  if (ticks_are_times_) {
    next_anchor_tick_ = Ticks{kMaxTime + 1};
    return tick_ < next_anchor_tick_;
  }
  const std::vector<Anchor>& anchors = chunk_.anchors;
  const auto after = std::ranges::upper_bound(anchors, tick_, {}, &Anchor::tick);
  if (after == anchors.begin() || tick_ > anchors.back().tick) return false;
  anchor_ = after[-1];
  rate_ = after == anchors.end() ? Rate() : Rate(anchor_, *after);
  next_anchor_tick_ = after == anchors.end() ? tick_ + 1 : after->tick;
  return true;
}

Argument SegmentDecoder::read_bytes(Argument argument) {
  const std::uint64_t length_and_flags = columns_[kValues].varint();
  argument.bytes = as_text(columns_[kText].bytes(length_and_flags >> kBytesFlagBits));
  argument.cut = (length_and_flags & kBytesCut) != 0;
  argument.null = (length_and_flags & kBytesNull) != 0;
  if (argument.type == FieldType::id128 && argument.bytes.size() != 16) fail();
  return argument;
}

Argument SegmentDecoder::read_value(Argument argument, std::uint64_t& prediction) {
  switch (storage_of(argument.type)) {
    case FieldStorage::integer:
      argument.bits = prediction += columns_[kValues].zigzag();
      break;
    case FieldStorage::fixed:
      argument.bits = columns_[kValues].fixed<std::uint64_t>();
      break;
    case FieldStorage::bytes:
      return read_bytes(argument);
    case FieldStorage::pairs:
      fail();
  }
  return argument;
}

void SegmentDecoder::read_fields(std::vector<Argument>& into) {
  into.clear();
  for (std::size_t number = 0; const Field& field : site_->fields) {
    std::uint64_t& prediction = predictions_.at(site_number_, number++);
    if (storage_of(field.type) != FieldStorage::pairs) {
      into.push_back(read_value({.key = field.name, .type = field.type, .bytes = {}}, prediction));
      continue;
    }
    for (std::uint64_t left = columns_[kValues].varint(kMaxFields); left > 0; --left) {
      std::uint64_t none = 0;
      const std::string_view key = read_bytes({}).bytes;
      into.push_back(read_value({.key = key, .type = columns_[kValues].fixed<FieldType>(), .bytes = {}}, none));
    }
  }
}

}  // namespace tacho
