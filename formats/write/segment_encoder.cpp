#include "formats/write/segment_encoder.hpp"

#include <algorithm>
#include "platform/compiler.hpp"

namespace tacho {
namespace {

constexpr std::uint64_t kMaxSteps = kEscape * 256;

// A start may be computed before the anchor after it is taken, and must not come out later than its event.
constexpr Nanos kStartMargin = 10 * kMicrosecond;

std::string_view take_bytes(ByteReader& in, Word& length_and_flags) {
  length_and_flags = in.fixed<Word>();
  const std::size_t size = length_and_flags >> kBytesFlagBits;
  const Bytes padded = in.bytes(words_for(size) * sizeof(Word));
  return as_text(padded).substr(0, size);
}

}  // namespace

SegmentEncoder::Divider::Divider(std::uint64_t step) : inverse(1), twos(std::countr_zero(step)) {
  // Each round of Newton's method doubles the bits that are right.
  for (int round = 0; round < 6; ++round) inverse *= 2 - inverse * (step >> twos);
}

SegmentEncoder::SegmentEncoder(ChunkEncoder& chunk)
    : chunk_(chunk),
      cursor_(chunk.cursor_),
      at_(cursor_.position),
      collector_((cursor_.slot->flags & kCollectorStream) != 0),
      step_(collector_ ? 1 : std::max(chunk.buffer_.header().tick_step, 1U)),
      steps_(step_) {}

SegmentEncoder::Stop SegmentEncoder::encode(ChunkEncoder::Reach reach) {
  const Buffer& buffer = chunk_.buffer_;
  std::optional<Stop> stop;
  // The bound ends a chain that damage has made a circle.
  for (std::size_t blocks = 0; !stop && blocks < buffer.layout().units; ++blocks) {
    const Block* block = buffer.block(at_.block);
    if (block == nullptr || cursor_.ended) break;
    // The state first: once the block is sealed, an overtaken write may move it past the seal.
    const Block::State state{block->state.load(std::memory_order_acquire)};
    const Unit next = block->next.load(std::memory_order_acquire);
    if (next == 0 && reach == ChunkEncoder::Reach::sealed_blocks) break;
    const std::size_t used = next != 0 ? block->sealed_used : state.used();
    const std::size_t units = block->units;
    if (buffer.units(at_.block, units).empty() || used > Block::capacity(units) || at_.word > used) break;

    // A collector's block is never split between chunks, since it vouches for its own completeness.
    if (collector_ && chunk_.full() && at_.word < used && (opened_ || blocks > 0)) {
      stop = Stop::chunk_full;
    } else {
      stop = encode_block({block->words(), used});
    }
    if (stop || next == 0) break;
    at_.block = next;
    at_.word = 0;
  }

  if (!opened_ && !collector_ && reach == ChunkEncoder::Reach::all_threads && stop != Stop::chunk_full) open(Ticks{});
  if (opened_) close();
  return stop.value_or(Stop::end);
}

std::optional<SegmentEncoder::Stop> SegmentEncoder::encode_block(std::span<const Word> words) {
  while (at_.word < words.size()) {
    if (first_tick_ != Ticks{} && !collector_) {
      // Where uncommon records come thick and fast, setting that loop up for the few between them does not pay.
      if (uncommon_run_ < 4 || ++uncommon_run_ % 64 == 0) {
        const std::size_t taken = encode_common(words.subspan(at_.word));
        uncommon_run_ = taken < 4 ? uncommon_run_ + 1 : 0;
        at_.word += static_cast<std::uint32_t>(taken);
      }
      if (at_.word == words.size()) break;
      if (chunk_.full()) return Stop::chunk_full;
    }
    const std::span<const Word> rest = words.subspan(at_.word);
    ByteReader in({reinterpret_cast<const std::uint8_t*>(rest.data()), rest.size_bytes()});
    if (const std::optional<Stop> stop = encode_record(in)) return stop;
    at_.word = static_cast<std::uint32_t>(words.size() - in.left() / sizeof(Word));
    if (cursor_.ended) return Stop::end;
  }
  return std::nullopt;
}

// Kept apart, and its state in a few locals, so that all of it stays in registers.
TACHO_NEVER_INLINE void SegmentEncoder::run_common(Run& run) {
  const Word* word = run.word;
  std::uint8_t* code = run.code;
  std::uint16_t* gap = run.gap;
  std::uint16_t* leaf = run.leaf;
  Run::Begin* top = run.top;
  std::uint64_t last = run.last;
  bool after_begin = after_begin_;
  const ChunkSite* const sites = chunk_.site_slots_.data();
  const Divider steps = steps_;

  for (; word < run.limit; ++word, ++code) {
    const auto id = static_cast<SiteId>(*word);
    const std::uint64_t offset = *word >> 32;
    const std::uint64_t delta = steps(offset - last);
    if (delta >= kMaxSteps) [[unlikely]]
      break;

    if (id == kEnd) {
      if (top == run.floor) [[unlikely]]
        break;
      --top;
      *code = kEndCode;
      *(after_begin ? leaf++ : gap++) = static_cast<std::uint16_t>(delta);
      after_begin = false;
    } else {
      const ChunkSite* site = sites + ChunkEncoder::slot_of(id);
      if (site->id != id && (site = chunk_.listed_site(id)) == nullptr) [[unlikely]]
        break;
      if (top == run.ceiling) [[unlikely]]
        break;
      *top = {word, code};
      *code = static_cast<std::uint8_t>(site->number + 1);
      if (site->traits == ChunkSite::kOpens) [[likely]] {
        after_begin = true;
      } else {
        if ((site->traits & ~(ChunkSite::kOpens | ChunkSite::kLonger)) != 0 || site->field_count >= run.end - word)
          break;
        if (site->number >= kEscape - 1) {
          *code = kEscape;
          chunk_.columns_[kExtra].varint(site->number);
        }
        encode_numbers(*site, word + 1);
        word += site->field_count;
        after_begin = (site->traits & ChunkSite::kOpens) != 0;
      }
      top += after_begin ? 1 : 0;
      *gap++ = static_cast<std::uint16_t>(delta);
    }
    last = offset;
  }

  after_begin_ = after_begin;
  run.word = word;
  run.code = code;
  run.gap = gap;
  run.leaf = leaf;
  run.top = top;
  run.last = last;
}

std::size_t SegmentEncoder::encode_common(std::span<const Word> words) {
  // The run ends a few of the scopes that are open already, but none that is watched, and notes only where its own
  // begin.
  constexpr std::size_t kInherited = 32;
  constexpr std::size_t kOwn = 96;
  if (at_.depth + kOwn >= StreamCursor::kListedScopes) return 0;
  std::size_t inherited = 0;
  while (inherited < std::min<std::size_t>(at_.depth, kInherited) && !cursor_.scopes[at_.depth - 1 - inherited].watched)
    ++inherited;
  std::array<Run::Begin, kInherited + kOwn + 1> begins;  // NOLINT(*-member-init): each is written before it is read
  std::fill_n(begins.data(), inherited, Run::Begin{});

  // No word turns into more than this many bytes, and the columns have room for a last event beyond the limit.
  constexpr std::size_t kBytesPerWord = 16;
  const std::size_t most = std::min({words.size(), chunk_.events_left(), chunk_.bytes_left() / kBytesPerWord + 1});
  std::uint8_t* const first_code = chunk_.columns_[kCodes].room().data();
  Run run{.word = words.data(),
          .code = first_code,
          .gap = chunk_.gaps_.end,
          .leaf = chunk_.leaves_.end,
          .top = begins.data() + inherited,
          .last = at_.last_tick - at_.base,
          .limit = words.data() + most,
          .end = words.data() + words.size(),
          .floor = begins.data(),
          .ceiling = begins.data() + inherited + kOwn};
  run_common(run);

  at_.depth -= static_cast<std::uint32_t>(inherited);
  for (const Run::Begin& begin : std::span(begins.data(), run.top)) {
    StreamCursor::Scope& scope = cursor_.scopes[at_.depth++];
    if (begin.word == nullptr) continue;
    const std::uint64_t index = at_.index + static_cast<std::uint64_t>(begin.code - first_code);
    scope = {static_cast<SiteId>(*begin.word), false, false, count(at_.base) + (*begin.word >> 32), index, nullptr, 0};
  }
  const auto events = static_cast<std::size_t>(run.code - first_code);
  chunk_.columns_[kCodes].skip(events);
  chunk_.gaps_.end = run.gap;
  chunk_.leaves_.end = run.leaf;
  at_.index += events;
  at_.last_tick = at_.base + run.last;
  return static_cast<std::size_t>(run.word - words.data());
}

inline void SegmentEncoder::encode_numbers(const ChunkSite& site, const Word* numbers) {
  ByteWriter& values = chunk_.columns_[kValues];
  for (std::size_t field = 0, fields = site.field_count, number = site.number; field < fields; ++field) {
    if (storage_of(FieldType{site.field_types[field]}) == FieldStorage::fixed) {
      values.fixed(numbers[field]);
    } else {
      values.zigzag(numbers[field] - std::exchange(predictions_.at(number, field), numbers[field]));
    }
  }
}

std::optional<SegmentEncoder::Stop> SegmentEncoder::encode_record(ByteReader& in) {
  const Word head = in.fixed<Word>();
  const auto code = static_cast<SiteId>(head);
  if (code == kThreadName) {
    Word length = 0;
    cursor_.given_name = take_bytes(in, length).substr(0, kMaxText);
    if (!opened_) open(Ticks{});
    return in.ok() ? std::nullopt : std::optional(Stop::end);
  }

  const Ticks base = code == kRebase || code == kEndAt ? Ticks{in.fixed<Word>()} : at_.base;
  Ticks tick = base + (head >> 32);
  if (!in.ok() || count(base) > kMaxTime / 2) return Stop::end;
  at_.base = base;
  if (code == kRebase) return std::nullopt;

  if (collector_) {
    if (opened_ && tick < at_.last_tick) return Stop::time_fell;
  } else {
    // A signal handler may record between a thread's look at the clock and its write, and CPUs may differ by a little.
    tick = std::max({tick, at_.last_tick, chunk_.line_.first_tick()});
  }

  if (code == kEnd || code == kEndAt) {
    if (at_.depth == 0) return Stop::end;
    if (first_tick_ == Ticks{}) open(tick);
    encode_end(tick);
    return std::nullopt;
  }
  if (first_tick_ == Ticks{}) open(tick);
  const ChunkSite* site = chunk_.site(code);
  return site != nullptr && encode_event(*site, tick, in) ? std::nullopt : std::optional(Stop::end);
}

void SegmentEncoder::encode_end(Ticks tick) {
  chunk_.columns_[kCodes].fixed(kEndCode);
  encode_time(tick, after_begin_);
  after_begin_ = false;
  if (--at_.depth >= StreamCursor::kListedScopes) return;

  const StreamCursor::Scope& scope = cursor_.scopes[at_.depth];
  if (!scope.watched) return;
  const ChunkSite* site = chunk_.site(scope.site);
  if ((site->traits & ChunkSite::kOwn) != 0) ++chunk_.own_events_;
  if ((site->traits & ChunkSite::kWatched) == 0) return;
  const bool named = (site->traits & ChunkSite::kNamed) != 0;
  chunk_.watcher_->scope_ended(named ? std::string_view(scope.name, scope.name_size) : chunk_.site_name(scope.site),
                               chunk_.begin_of(scope), chunk_.line_.time_of(tick));
}

bool SegmentEncoder::encode_event(const ChunkSite& site, Ticks tick, ByteReader& in) {
  const bool opens = (site.traits & ChunkSite::kOpens) != 0;
  if (opens && (collector_ || at_.depth == kMaxDepth)) return false;

  // The values first: if they make no sense, no code refers to them.
  std::array<ByteWriter, kColumns>& columns = chunk_.columns_;
  const std::array<std::size_t, 2> before = {columns[kValues].size(), columns[kText].size()};
  const bool named = (site.traits & ChunkSite::kNamed) != 0;
  const std::string_view name = named ? encode_bytes(in) : std::string_view();
  const ByteReader fields = in;
  for (std::size_t field = 0; field < site.field_count; ++field) {
    encode_value(FieldType{site.field_types[field]}, predictions_.at(site.number, field), in);
  }
  if (!in.ok() || !columns[kValues].ok() || !columns[kText].ok()) {
    columns[kValues].rewind(before[0]);
    columns[kText].rewind(before[1]);
    return false;
  }

  const bool escaped = site.number >= kEscape - 1;
  columns[kCodes].fixed(escaped ? kEscape : static_cast<std::uint8_t>(site.number + 1));
  if (escaped) columns[kExtra].varint(site.number);
  if (opens) {
    const bool watched = (site.traits & (ChunkSite::kWatched | ChunkSite::kOwn)) != 0;
    cursor_.scopes[std::min<std::size_t>(at_.depth++, StreamCursor::kListedScopes)] = {
        site.id, watched, false, count(tick), at_.index, name.data(), name.size()};
  }
  encode_time(tick, false);
  after_begin_ = opens;

  if ((site.traits & ChunkSite::kOwn) != 0) ++chunk_.own_events_;
  if (site.id == chunk_.skipped_end_site_ && at_.depth > 0) {
    // The scope has no duration for a trigger to look at.
    cursor_.scopes[std::min<std::size_t>(at_.depth - 1, StreamCursor::kListedScopes)].watched = false;
    encode_end(tick);
  }
  if ((site.traits & ChunkSite::kEndsStream) != 0) cursor_.ended = true;
  if (!opens && (site.traits & ChunkSite::kWatched) != 0) report_event(site, name, tick, fields);
  return true;
}

void SegmentEncoder::encode_time(Ticks tick, bool ends_leaf) {
  const std::uint64_t delta = tick - at_.last_tick;
  const std::uint64_t steps = std::min(steps_(delta), kMaxSteps);
  *(ends_leaf ? chunk_.leaves_ : chunk_.gaps_).end++ = static_cast<std::uint16_t>(steps);
  if (steps == kMaxSteps) chunk_.columns_[kExtra].varint(delta);
  at_.last_tick = tick;
  ++at_.index;
}

void SegmentEncoder::encode_value(FieldType type, std::uint64_t& prediction, ByteReader& in) {
  ByteWriter& values = chunk_.columns_[kValues];
  switch (storage_of(type)) {
    case FieldStorage::integer: {
      const Word value = in.fixed<Word>();
      values.zigzag(value - std::exchange(prediction, value));
      return;
    }
    case FieldStorage::fixed:
      values.fixed(in.fixed<Word>());
      return;
    case FieldStorage::bytes:
      encode_bytes(in);
      return;
    case FieldStorage::pairs:
      const Word pairs = in.fixed<Word>();
      if (pairs > kMaxFields) in.fail();
      values.varint(pairs);
      for (Word i = 0; i < pairs && in.ok(); ++i) {
        encode_bytes(in);
        const FieldType inner{static_cast<std::uint8_t>(in.fixed<Word>())};
        if (storage_of(inner) == FieldStorage::pairs) return in.fail();
        values.fixed(inner);
        std::uint64_t none = 0;
        encode_value(inner, none, in);
      }
  }
}

std::string_view SegmentEncoder::encode_bytes(ByteReader& in) {
  Word length_and_flags = 0;
  const std::string_view text = take_bytes(in, length_and_flags);
  chunk_.columns_[kValues].varint(length_and_flags);
  chunk_.columns_[kText].bytes(as_bytes(text));
  return text;
}

// With no tick, the segment is opened as an empty one; its first event, if one comes, supplies the tick.
void SegmentEncoder::open(Ticks first) {
  first_tick_ = first;
  if (first != Ticks{}) at_.last_tick = first;
  if (std::exchange(opened_, true)) return;
  first_index_ = at_.index;
  for (std::size_t column = 0; column < kColumns; ++column) offsets_[column] = chunk_.columns_[column].size();
  offsets_[kGapLow] = offsets_[kGapHigh] = chunk_.gaps_.size();
  offsets_[kLeafLow] = offsets_[kLeafHigh] = chunk_.leaves_.size();
  list_open_scopes();
}

// Writes the end of the segment's entry to the scratch space, since the scopes are about to change.
void SegmentEncoder::list_open_scopes() {
  const std::size_t limit = chunk_.directory_size() + chunk_.buffer_.layout().max_event_bytes * 3 / 4;
  std::size_t listed = 0;
  std::size_t bytes = 0;
  for (const StreamCursor::Scope& scope : cursor_.known_scopes()) {
    bytes += 3 * kMaxVarint + scope.name_size;
    if (chunk_.directory_size() + bytes > limit) break;
    const ChunkSite* site = chunk_.site(scope.site);
    if (site == nullptr) break;
    cursor_.scopes[listed++].watched = (site->traits & (ChunkSite::kWatched | ChunkSite::kOwn)) != 0;
  }

  ByteWriter& out = chunk_.scratch_;
  out.rewind();
  out.varint(at_.depth);
  out.varint(listed);
  for (const StreamCursor::Scope& scope : cursor_.known_scopes().first(listed)) {
    out.varint(chunk_.site(scope.site)->number);
    out.varint(scope.index);
    out.varint(scope.when);
    out.string({scope.name, scope.name_size});
  }
  for (std::size_t i = listed; i < cursor_.known_scopes().size(); ++i) cursor_.scopes[i].watched = false;
}

void SegmentEncoder::close() {
  const AnchorLine& line = chunk_.line_;
  const std::uint64_t events = at_.index - first_index_;
  if (collector_) {
    at_.last_start = static_cast<Nanos>(count(first_tick_));
    at_.last_time = static_cast<Nanos>(count(at_.last_tick));
  } else if (events == 0) {
    at_.last_start = at_.last_time = std::max(at_.last_time, line.time_of(line.first_tick()));
  } else {
    const Nanos earliest = line.time_of(line.first_tick());
    at_.last_start = std::max({at_.last_start, line.time_of(first_tick_) - kStartMargin, earliest});
    at_.last_time = std::max(at_.last_start, line.time_of(at_.last_tick));
    chunk_.first_tick_ = std::min(chunk_.first_tick_, first_tick_);
    chunk_.last_tick_ = std::max(chunk_.last_tick_, at_.last_tick);
  }
  chunk_.first_time_ = std::min(chunk_.first_time_, at_.last_start);
  chunk_.last_time_ = std::max(chunk_.last_time_, at_.last_time);

  for (StreamCursor::Scope& scope : std::span(cursor_.scopes).first(cursor_.known_scopes().size())) {
    if (!std::exchange(scope.timed, true)) scope.when = static_cast<std::uint64_t>(line.time_of(Ticks{scope.when}));
  }

  const std::array<std::uint64_t, 2> name = {cursor_.slot->name[0], cursor_.slot->name[1]};
  const auto* name_text = reinterpret_cast<const char*>(name.data());
  const std::size_t scopes_size = chunk_.scratch_.size();
  ByteWriter& out = chunk_.scratch_;
  out.varint(cursor_.slot->id);
  out.varint(cursor_.slot->flags);
  out.varint(cursor_.slot->tid);
  out.string({name_text, strnlen(name_text, sizeof name)});
  out.string(cursor_.given_name);
  for (const std::uint64_t number :
       {first_index_, events, static_cast<std::uint64_t>(at_.last_start), count(first_tick_), std::uint64_t{step_}}) {
    out.varint(number);
  }
  out.varint(kColumns - kCodes);
  for (const std::size_t offset : std::span(offsets_).subspan(kCodes)) out.varint(offset);

  chunk_.segment_list_.varint(out.size());
  chunk_.segment_list_.bytes(out.written().subspan(scopes_size));
  chunk_.segment_list_.bytes(out.written().first(scopes_size));
  ++chunk_.segments_;
}

}  // namespace tacho
