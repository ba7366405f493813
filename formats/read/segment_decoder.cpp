#include "formats/read/segment_decoder.hpp"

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
  NameId of_site;
};

void look_up(std::span<const NamedStep> steps, NameTable& names) {
  Interner& texts = names.texts();
  // Until the last loop, a step's name is the hash and then the id of its text.
  for (const NamedStep& named : steps) named.step->name = texts.hash_of({named.text, named.size});
  for (const NamedStep& named : steps) texts.prefetch(named.step->name);
  for (const NamedStep& named : steps) named.step->name = texts.id_of({named.text, named.size}, named.step->name);
  for (const NamedStep& named : steps) named.step->name = names.with_text(named.of_site, named.step->name);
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

// This is advance() again for many events at once, with its state in registers and its bounds checked once. It does not
// move the decoder, and stops before anything that is unusual.
std::size_t SegmentDecoder::look_ahead(std::span<Ahead> into) const {
  const std::uint8_t* const codes = columns_[kCodes].position();
  const std::uint8_t* const first_extra = columns_[kExtra].position();
  const std::uint8_t* const extra_end = first_extra + columns_[kExtra].left();
  const SiteBrief* const briefs = chunk_.briefs.data();
  const std::size_t site_count = chunk_.sites.size();

  // Each loop is short, so that the cache misses of many of its rounds overlap.
  std::size_t count = std::min(into.size(), left_);
  const std::uint8_t* extra = first_extra;
  for (std::size_t i = 0; i < count; ++i) {
    std::uint32_t code = codes[i];
    if (code == kEscape && extra_end - extra >= 2) {
      const std::uint32_t more = extra[0] >> 7U;
      code = extra[1] >= 0x80 && more != 0 ? ~0U : (extra[0] & 0x7fU) + (more * extra[1] << 7U) + 1;
      extra += 1 + more;
    } else if (code == kEscape) {
      code = ~0U;
    }
    if (code >= site_count) [[unlikely]] {
      count = i;
      break;
    }
    into[i].code = code;
    into[i].extra = static_cast<std::uint32_t>(extra - first_extra);
  }
  for (Ahead& event : into.first(count)) event.brief = briefs[event.code];

  // An escaped time would have come between the escaped codes, so all that follows one is left out.
  const std::array<const std::uint8_t*, 2> gaps = {columns_[kGapLow].position(), columns_[kGapHigh].position()};
  const std::array<const std::uint8_t*, 2> leaves = {columns_[kLeafLow].position(), columns_[kLeafHigh].position()};
  const std::size_t gaps_left = std::min(columns_[kGapLow].left(), columns_[kGapHigh].left());
  const std::size_t leaves_left = std::min(columns_[kLeafLow].left(), columns_[kLeafHigh].left());
  const std::uint64_t step = step_;
  const std::uint64_t last_tick = next_anchor_tick_ - anchor_.tick;
  std::uint64_t tick = tick_ - anchor_.tick;
  std::uint32_t leaf = 0;
  std::uint32_t after_begin = briefs[code_].opens;
  for (std::size_t i = 0; i < count; ++i) {
    const bool ends_leaf = (after_begin & static_cast<std::uint32_t>(into[i].code == kEndCode)) != 0;
    const std::size_t at = ends_leaf ? leaf : i - leaf;
    if (at >= (ends_leaf ? leaves_left : gaps_left)) [[unlikely]]
      return i;
    const unsigned high = (ends_leaf ? leaves[1] : gaps[1])[at];
    tick += (high * 256U + (ends_leaf ? leaves[0] : gaps[0])[at]) * step;
    if (high == kEscape || tick >= last_tick) [[unlikely]]
      return i;
    after_begin = into[i].brief.opens;
    into[i].leaves = leaf += ends_leaf ? 1 : 0;
    into[i].tick = tick;
  }
  return count;
}

std::size_t SegmentDecoder::take_scopes(Steps& into, Nanos until, std::vector<OpenScope>& open, std::size_t floor,
                                        NameTable& names, bool& more) {
  more = true;
  const SiteBrief first = chunk_.briefs[code_];
  if (time_ >= until || first.has_id != 0 || (first.opens == 0 && (code_ != kEndCode || open.size() <= floor)))
    return 0;

  // What is looked at and not taken is wasted, so the reach follows the length of the last run.
  constexpr std::size_t kMost = std::tuple_size_v<Steps>;
  std::array<Ahead, kMost> events;     // NOLINT(*-member-init): each is written before it is read
  std::array<NamedStep, kMost> named;  // NOLINT(*-member-init)
  events[0] = {tick_ - anchor_.tick, static_cast<std::uint32_t>(code_), first, 0, 0};
  const std::size_t known = 1 + look_ahead(std::span(events).subspan(1, std::min(reach_, kMost - 1)));

  const Site* const* const sites = chunk_.sites.data();
  const Nanos anchor_time = anchor_.time;
  const Nanos start = start_;
  const Rate rate = rate_;
  NamedStep* next_named = named.data();
  auto depth = static_cast<std::ptrdiff_t>(open.size());
  std::ptrdiff_t lowest = depth;
  std::size_t taken = 0;
  for (; taken < known; ++taken) {
    const Ahead& event = events[taken];
    const Nanos time = std::max(anchor_time + rate.nanos(event.tick), start);
    const auto change =
        static_cast<std::ptrdiff_t>(event.brief.opens) - static_cast<std::ptrdiff_t>(event.code == kEndCode);
    if (change == 0 || event.brief.has_id != 0 || depth + change < static_cast<std::ptrdiff_t>(floor) || time >= until)
        [[unlikely]]
      break;
    depth += change;
    lowest = std::min(lowest, depth);
    if (event.brief.named_by_event != 0) {
      const std::string_view name = as_text(columns_[kText].bytes(columns_[kValues].varint() >> kBytesFlagBits));
      *next_named++ = {&into[taken], name.data(), name.size(), event.brief.name};
    }
    if (event.brief.has_fields != 0) {
      code_ = event.code;
      read_fields(passed_over_);
    }
    into[taken] = {time, event.code == kEndCode ? nullptr : sites + event.code, event.brief.name};
  }
  reach_ = 2 * taken + 8;

  // Moves to the first event that was not taken, or to the last that is known and then one further.
  const std::size_t passed = std::min(taken, known - 1);
  const Ahead& present = events[passed];
  columns_[kCodes].bytes(passed);
  columns_[kExtra].bytes(present.extra);
  for (const Column column : {kGapLow, kGapHigh}) columns_[column].bytes(passed - present.leaves);
  for (const Column column : {kLeafLow, kLeafHigh}) columns_[column].bytes(present.leaves);
  left_ -= std::min(passed, left_);
  code_ = present.code;
  tick_ = anchor_.tick + present.tick;
  time_ = std::max(anchor_time + rate.nanos(present.tick), start);
  if (taken == known) more = advance();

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
