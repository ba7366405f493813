#include "formats/reader/segment_decoder.hpp"

#include <algorithm>

#include "formats/site.hpp"

namespace tacho {

SegmentDecoder::SegmentDecoder(const DecodedChunk& chunk, const Segment& segment, Nanos floor)
    : chunk_(chunk),
      left_(segment.events),
      step_(segment.step),
      start_(std::max(segment.start, floor)),
      tick_(segment.first_tick),
      ticks_are_times_(segment.of_collector()) {
  for (std::size_t column = kCodes; column < kColumns; ++column) {
    columns_[column] = ByteReader(chunk.columns[column]);
    columns_[column].bytes(segment.offsets[column]);
  }
  if (left_ > columns_[kCodes].left() || malformed()) fail();
}

bool SegmentDecoder::advance() {
  if (left_ == 0) return false;
  --left_;
  std::uint64_t code = columns_[kCodes].fixed<std::uint8_t>();
  const bool ends_leaf = code == kEndCode && chunk_.briefs[code_].opens != 0;
  if (code == kEscape) code = columns_[kExtra].varint(kMaxListed) + 1;
  if (code >= chunk_.sites.size()) return fail();
  code_ = code;

  const auto low = columns_[ends_leaf ? kLeafLow : kGapLow].fixed<std::uint8_t>();
  const auto high = columns_[ends_leaf ? kLeafHigh : kGapHigh].fixed<std::uint8_t>();
  tick_ = tick_ + (high == kEscape ? columns_[kExtra].varint(kMaxTime) : (high * 256U + low) * step_);
  if (tick_ >= next_anchor_tick_ && !find_anchor()) return fail();
  time_ = std::max(anchor_.time + rate_.nanos(tick_ - anchor_.tick), start_);
  return true;
}

namespace {

struct NamedStep {
  ScopeStep* step;
  const char* text;
  std::size_t size;
};

void look_up(std::span<const NamedStep> steps, Interner& names) {
  for (const auto& [step, text, size] : steps) step->name = names.hash_of({text, size});
  for (const NamedStep& named : steps) names.prefetch(named.step->name);
  for (const auto& [step, text, size] : steps) step->name = names.id_of({text, size}, step->name);
}

// The scopes that are open after the steps are those that were, down to `lowest`, and the begins that no later end
// matches.
void update_open(std::span<const ScopeStep> steps, std::size_t lowest, std::size_t depth,
                 std::vector<OpenScope>& open) {
  open.resize(depth);
  std::size_t ends = 0;
  for (auto step = steps.rbegin(); depth > lowest; ++step) {
    if (!step->begins()) {
      ++ends;
    } else if (ends > 0) {
      --ends;
    } else {
      open[--depth] = {&step->site(), step->name, step->time};
    }
  }
}

}  // namespace

// This is advance() again with its state in registers, no branch on whether an event begins or ends, and the bounds
// checked once. It leaves whatever is unusual to advance().
std::size_t SegmentDecoder::take_scopes(Steps& into, Nanos until, std::vector<OpenScope>& open, Interner& names,
                                        bool& more) {
  const std::uint8_t* const codes = columns_[kCodes].position();
  const std::array lows = {columns_[kGapLow].position(), columns_[kLeafLow].position()};
  const std::array highs = {columns_[kGapHigh].position(), columns_[kLeafHigh].position()};
  const std::size_t gaps_left = std::min(columns_[kGapLow].left(), columns_[kGapHigh].left());
  const std::size_t leaves_left = std::min(columns_[kLeafLow].left(), columns_[kLeafHigh].left());
  const std::size_t most = std::min(into.size() - 1, left_);
  const Site* const* const sites = chunk_.sites.data();
  const SiteBrief* const briefs = chunk_.briefs.data();
  const std::size_t site_count = chunk_.sites.size();
  const std::uint64_t step = step_;
  const Anchor anchor = anchor_;
  const Rate rate = rate_;
  const Ticks next_anchor = next_anchor_tick_;
  const Nanos start = start_;

  std::array<NamedStep, std::tuple_size_v<Steps>> named;  // NOLINT(*-member-init): each is written before it is read
  NamedStep* next_named = named.data();
  std::size_t present = code_;
  Ticks tick = tick_;
  Nanos time = time_;
  auto depth = static_cast<std::ptrdiff_t>(open.size());
  std::ptrdiff_t lowest = depth;
  std::size_t taken = 0;
  std::size_t decoded = 0;
  std::size_t leaves = 0;
  while (time < until) {
    const SiteBrief brief = briefs[present];
    const auto change = static_cast<std::ptrdiff_t>(brief.opens) - static_cast<std::ptrdiff_t>(present == kEndCode);
    if (change == 0 || depth + change < 0) [[unlikely]]
      break;
    depth += change;
    lowest = std::min(lowest, depth);
    if (brief.named_by_event != 0) {
      const std::string_view name = as_text(columns_[kText].bytes(columns_[kValues].varint() >> kBytesFlagBits));
      *next_named++ = {&into[taken], name.data(), name.size()};
    }
    if (brief.has_fields != 0) {
      code_ = present;
      read_fields(passed_over_);
    }
    into[taken++] = {time, present == kEndCode ? nullptr : sites + present, brief.name};

    if (decoded == most) [[unlikely]]
      break;
    std::size_t code = codes[decoded];
    const auto ends_leaf = static_cast<std::size_t>(code == kEndCode) & brief.opens;
    const std::size_t at = ends_leaf != 0 ? leaves : decoded - leaves;
    if (at >= (ends_leaf != 0 ? leaves_left : gaps_left)) [[unlikely]]
      break;
    const unsigned high = highs[ends_leaf][at];
    const Ticks next_tick = tick + (high * 256U + lows[ends_leaf][at]) * step;
    if (high == kEscape || next_tick >= next_anchor) [[unlikely]]
      break;
    if (code == kEscape) code = columns_[kExtra].varint(kMaxListed) + 1;
    if (code >= site_count) [[unlikely]] {
      fail();
      break;
    }
    present = code;
    tick = next_tick;
    time = std::max(anchor.time + rate.nanos(tick - anchor.tick), start);
    leaves += ends_leaf;
    ++decoded;
  }

  columns_[kCodes].bytes(decoded);
  for (const Column column : {kGapLow, kGapHigh}) columns_[column].bytes(decoded - leaves);
  for (const Column column : {kLeafLow, kLeafHigh}) columns_[column].bytes(leaves);
  left_ -= std::min(decoded, left_);
  code_ = present;
  tick_ = tick;
  time_ = time;
  more = taken == decoded || advance();

  look_up({named.data(), next_named}, names);
  update_open(std::span(into).first(taken), static_cast<std::size_t>(lowest), static_cast<std::size_t>(depth), open);
  return taken;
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
  for (std::size_t number = 0; const Field& field : site()->fields) {
    std::uint64_t& prediction = predictions_.at(code_ - 1, number++);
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
