#include "formats/write/segment_encoder.hpp"

#include <algorithm>

#include "platform/compiler.hpp"

namespace tacho {
namespace {

// A segment's start may be computed before the next anchor exists. This margin keeps it from being later than the
// segment's first event.
constexpr Nanos kStartMargin = 10 * kMicrosecond;

TACHO_ALWAYS_INLINE RecordText take_text(ByteReader& in) {
  const Word length_and_flags = in.fixed<Word>();
  const std::size_t size = length_and_flags >> kBytesFlagBits;
  const Bytes padded = in.bytes(words_for(size) * sizeof(Word));
  return {as_text(padded).substr(0, size), length_and_flags & (kBytesCut | kBytesNull)};
}

ByteReader reader_of(const Word* word, const Word* end) {
  return ByteReader({reinterpret_cast<const std::uint8_t*>(word), reinterpret_cast<const std::uint8_t*>(end)});
}

}  // namespace

bool SegmentEncoder::add_stream(ChunkEncoder& chunk, ChunkEncoder::Reach reach) {
  for (;; reach = std::min(reach, ChunkEncoder::Reach::everything)) {
    const Stop stop = SegmentEncoder(chunk).encode(reach);
    if (stop != Stop::time_fell) return stop == Stop::end;
  }
}

SegmentEncoder::SegmentEncoder(ChunkEncoder& chunk)
    : chunk_(chunk),
      writer_(chunk.writer_),
      cursor_(chunk.cursor_),
      at_(cursor_.position),
      collector_((cursor_.slot->flags & kCollectorStream) != 0) {}

SegmentEncoder::Stop SegmentEncoder::encode(ChunkEncoder::Reach reach) {
  const Buffer& buffer = chunk_.buffer_;
  std::optional<Stop> stop;
  // The bound ends a damaged chain that has become a loop.
  for (std::size_t blocks = 0; !stop && blocks < buffer.layout().units; ++blocks) {
    const Block* block = buffer.block(at_.block);
    if (block == nullptr || cursor_.ended) break;
    // The state is loaded first. Once a signal handler has sealed the block, the write that it interrupted may still
    // move the state past the seal.
    const Block::State state{block->state.load(std::memory_order_acquire)};
    const Unit next = block->next.load(std::memory_order_acquire);
    if (next == 0 && reach == ChunkEncoder::Reach::sealed_blocks) break;
    const std::size_t used = next != 0 ? block->sealed_used : state.used();
    const std::size_t units = block->units;
    if (buffer.units(at_.block, units).empty() || used > Block::capacity(units) || at_.word > used) break;

    // A collector's block is never split between chunks, since its last record says that the ones before it are
    // complete.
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
      // If most records are uncommon, setting up the fast loop for the few between them costs more than it saves.
      constexpr std::size_t kShortRun = 4;     // words; also how many such runs turn the fast loop off
      constexpr std::size_t kRetryEvery = 64;  // records
      if (uncommon_run_ < kShortRun || ++uncommon_run_ % kRetryEvery == 0) {
        const std::size_t taken = encode_common(words.subspan(at_.word));
        uncommon_run_ = taken < kShortRun ? uncommon_run_ + 1 : 0;
        at_.word += static_cast<std::uint32_t>(taken);
      }
      if (at_.word == words.size()) break;
      if (chunk_.full()) return Stop::chunk_full;
    }
    // Only a damaged block of a collector can be long enough to fill the writer. A record may add two events.
    if (writer_.events() + 2 > ChunkEncoder::kEventCapacity) return Stop::chunk_full;
    ByteReader in = reader_of(words.data() + at_.word, words.data() + words.size());
    if (const std::optional<Stop> stop = encode_record(in)) return stop;
    at_.word = static_cast<std::uint32_t>(words.size() - in.left() / sizeof(Word));
    if (cursor_.ended) return Stop::end;
  }
  return std::nullopt;
}

// This is a function of its own, with its state in a few locals, so that all of that stays in registers.
TACHO_NEVER_INLINE void SegmentEncoder::run_common(Run& run) {
  const Word* word = run.word;
  ChunkWriter::Tail tail = writer_.tail();
  Run::Begin* top = run.top;
  std::uint64_t last = run.last;
  const ChunkSite* const sites = chunk_.site_slots_.data();
  const ChunkWriter::StepDivider to_steps = writer_.divider();

  for (; word < run.limit; ++word) {
    const Word head = *word;
    const auto id = static_cast<SiteId>(head);
    const std::uint64_t offset = head >> 32;
    const std::uint64_t steps = to_steps(offset - last);
    if (steps >= ChunkWriter::kMaxSteps) [[unlikely]]
      break;

    if (id == kEnd) {
      if (top == run.floor) [[unlikely]]
        break;
      --top;
      tail.add_end(steps);
    } else {
      const ChunkSite* site = sites + ChunkEncoder::slot_of(id);
      if (site->id != id && (site = chunk_.listed_site(id)) == nullptr) [[unlikely]]
        break;
      if (top == run.ceiling) [[unlikely]]
        break;
      *top = {word, tail.code};
      if (site->traits == ChunkSite::kOpens) [[likely]] {
        tail.add_event(static_cast<std::uint8_t>(site->number + 1), true, steps);
      } else {
        if ((site->traits & ~(ChunkSite::kOpens | ChunkSite::kLonger)) == 0 && site->field_count < run.end - word) {
          for (std::size_t field = 0, fields = site->field_count, number = site->number; field < fields; ++field)
            writer_.add_number(number, field, FieldType{site->field_types[field]}, *++word);
        } else {
          constexpr int kSpecial = ChunkSite::kOwn | ChunkSite::kWatched | ChunkSite::kEndsStream;
          const Word* next = (site->traits & kSpecial) == 0 ? encode_values(*site, word + 1, run.end) : nullptr;
          if (next == nullptr) break;
          word = next - 1;
        }
        tail.add_event(writer_.take_code(site->number), (site->traits & ChunkSite::kOpens) != 0, steps);
      }
      top += tail.after_begin ? 1 : 0;
    }
    last = offset;
  }

  writer_.tail() = tail;
  run.word = word;
  run.top = top;
  run.last = last;
}

std::size_t SegmentEncoder::encode_common(std::span<const Word> words) {
  // The run may end this many scopes that were open before it, unless they are watched, and open this many of its own.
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
  std::uint8_t* const first_code = writer_.tail().code;
  Run run{.word = words.data(),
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
    // A live recorder may have reused the block since the loop read this word, so its site is checked again.
    const Word head = *begin.word;
    const ChunkSite* site = chunk_.listed_site(static_cast<SiteId>(head));
    ByteReader in = reader_of(begin.word + 1, run.end);
    const std::string_view name = site != nullptr && (site->traits & ChunkSite::kNamed) != 0 ? take_text(in).text : "";
    const SiteId id = site != nullptr ? site->id : 0;
    scope = {id, false, false, count(at_.base) + (head >> 32), index, name.data(), name.size()};
  }
  at_.index += static_cast<std::size_t>(writer_.tail().code - first_code);
  at_.last_tick = at_.base + run.last;
  return static_cast<std::size_t>(run.word - words.data());
}

std::optional<SegmentEncoder::Stop> SegmentEncoder::encode_record(ByteReader& in) {
  const Word head = in.fixed<Word>();
  const auto code = static_cast<SiteId>(head);
  if (code == kThreadName) {
    cursor_.given_name = take_text(in).text.substr(0, kMaxText);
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
    // A signal handler may record between a thread's clock reading and its write, and CPUs' counters may differ.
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
  writer_.add_end(advance_to(tick));
  if (--at_.depth >= StreamCursor::kListedScopes) return;

  const StreamCursor::Scope& scope = cursor_.scopes[at_.depth];
  const ChunkSite* site = scope.watched ? chunk_.site(scope.site) : nullptr;
  if (site == nullptr) return;
  if ((site->traits & ChunkSite::kOwn) != 0) writer_.count_own_event();
  if ((site->traits & ChunkSite::kWatched) == 0) return;
  const bool named = (site->traits & ChunkSite::kNamed) != 0;
  chunk_.watcher_->scope_ended(named ? std::string_view(scope.name, scope.name_size) : chunk_.site_name(scope.site),
                               chunk_.begin_of(scope), chunk_.line_.time_of(tick));
}

bool SegmentEncoder::encode_event(const ChunkSite& site, Ticks tick, ByteReader& in) {
  const bool opens = (site.traits & ChunkSite::kOpens) != 0;
  if (opens && (collector_ || at_.depth == kMaxDepth)) return false;

  // The values are encoded before the event's code, so that an event with damaged values leaves no code behind.
  ByteReader fields = in;
  const auto* const first = reinterpret_cast<const Word*>(in.position());
  const Word* const next = encode_values(site, first, first + in.left() / sizeof(Word));
  if (next == nullptr) return false;
  in.bytes(static_cast<std::size_t>(next - first) * sizeof(Word));
  const std::string_view name = (site.traits & ChunkSite::kNamed) != 0 ? take_text(fields).text : "";

  if (opens) {
    const bool watched = (site.traits & (ChunkSite::kWatched | ChunkSite::kOwn)) != 0;
    cursor_.scopes[std::min<std::size_t>(at_.depth++, StreamCursor::kListedScopes)] = {
        site.id, watched, false, count(tick), at_.index, name.data(), name.size()};
  }
  writer_.add_event(site.number, opens, advance_to(tick));

  if ((site.traits & ChunkSite::kOwn) != 0) writer_.count_own_event();
  if (site.id == chunk_.skipped_end_site_ && at_.depth > 0) {
    // The scope has no duration for a trigger to look at.
    cursor_.scopes[std::min<std::size_t>(at_.depth - 1, StreamCursor::kListedScopes)].watched = false;
    encode_end(tick);
  }
  if ((site.traits & ChunkSite::kEndsStream) != 0) cursor_.ended = true;
  if (!opens && (site.traits & ChunkSite::kWatched) != 0) report_event(site, name, tick, fields);
  return true;
}

std::uint64_t SegmentEncoder::advance_to(Ticks tick) {
  ++at_.index;
  return tick - std::exchange(at_.last_tick, tick);
}

TACHO_NEVER_INLINE const Word* SegmentEncoder::encode_values(const ChunkSite& site, const Word* word, const Word* end) {
  ChunkWriter& writer = writer_;
  ByteReader in = reader_of(word, end);
  const ChunkWriter::ValuesMark mark = writer.mark_values();
  const auto copy_text = [&] {
    const RecordText value = take_text(in);
    writer.add_text(value.text, value.flags);
  };
  if ((site.traits & ChunkSite::kNamed) != 0) copy_text();
  for (std::size_t field = 0, fields = site.field_count; field < fields; ++field) {
    const FieldType type{site.field_types[field]};
    if (storage_of(type) == FieldStorage::bytes) {
      copy_text();
    } else if (storage_of(type) != FieldStorage::pairs) {
      writer.add_number(site.number, field, type, in.fixed<Word>());
    } else {
      const Word pairs = in.fixed<Word>();
      if (pairs > kMaxFields) in.fail();
      writer.add_pair_count(pairs);
      for (Word pair = 0; pair < pairs && in.ok(); ++pair) {
        const RecordText key = take_text(in);
        const FieldType inner{static_cast<std::uint8_t>(in.fixed<Word>())};
        if (storage_of(inner) == FieldStorage::pairs) in.fail();
        writer.add_pair_key(key.text, inner, key.flags);
        storage_of(inner) == FieldStorage::bytes ? copy_text() : writer.add_pair_number(inner, in.fixed<Word>());
      }
    }
  }
  if (in.ok() && writer.values_fit()) return reinterpret_cast<const Word*>(in.position());
  writer.rewind_values(mark);
  return nullptr;
}

// With no tick, the segment is opened as an empty one; its first event, if one comes, supplies the tick.
void SegmentEncoder::open(Ticks first) {
  first_tick_ = first;
  if (first != Ticks{}) at_.last_tick = first;
  if (std::exchange(opened_, true)) return;
  first_index_ = at_.index;

  // The open scopes are listed from the outermost, for as long as they and their sites fit.
  const std::size_t limit = writer_.directory_bytes() + chunk_.buffer_.layout().max_event_bytes * 3 / 4;
  std::size_t listed = 0;
  std::size_t bytes = 0;
  for (const StreamCursor::Scope& scope : cursor_.known_scopes()) {
    bytes += 3 * kMaxVarint + scope.name_size;
    if (writer_.directory_bytes() + bytes > limit) break;
    const ChunkSite* site = chunk_.site(scope.site);
    if (site == nullptr) break;
    cursor_.scopes[listed++].watched = (site->traits & (ChunkSite::kWatched | ChunkSite::kOwn)) != 0;
  }
  writer_.open_segment(collector_ ? 1 : std::max(chunk_.buffer_.header().tick_step, 1U), at_.depth, listed);
  for (const StreamCursor::Scope& scope : cursor_.known_scopes().first(listed))
    writer_.add_open_scope(chunk_.site(scope.site)->number, scope.index, static_cast<Nanos>(scope.when),
                           {scope.name, scope.name_size});
  for (std::size_t i = listed, known = cursor_.known_scopes().size(); i < known; ++i) cursor_.scopes[i].watched = false;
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

  for (StreamCursor::Scope& scope : std::span(cursor_.scopes).first(cursor_.known_scopes().size())) {
    if (!std::exchange(scope.timed, true)) scope.when = static_cast<std::uint64_t>(line.time_of(Ticks{scope.when}));
  }

  const std::array<std::uint64_t, 2> name = {cursor_.slot->name[0], cursor_.slot->name[1]};
  const auto* name_text = reinterpret_cast<const char*>(name.data());
  writer_.close_segment({.stream = cursor_.slot->id,
                         .flags = cursor_.slot->flags,
                         .tid = cursor_.slot->tid,
                         .os_name = {name_text, strnlen(name_text, sizeof name)},
                         .given_name = cursor_.given_name,
                         .first_index = first_index_,
                         .first_tick = first_tick_,
                         .start = at_.last_start,
                         .end = at_.last_time});
}

}  // namespace tacho
