#include "analysis/edit/recording_writer.hpp"

#include <algorithm>
#include <stdexcept>

#include "analysis/edit/description.hpp"
#include "formats/buffer/stream_cursor.hpp"

namespace tacho {
namespace {

// A chunk is ended at this size, or when it lists this many sites or segments.
constexpr std::size_t kFullBytes = 4 << 20;
constexpr std::size_t kFullList = 16384;

// One event may be as large as a chunk. Only the memory that is used costs anything.
constexpr ChunkWriter::Capacity kCapacity = {.events = kFullBytes, .bytes = kMaxChunkBytes};

// Makes `rest` describe what is left of its segment after this event.
void move_past(const StoredEvent& event, Segment& rest) {
  const bool lists_all = rest.open.size() == rest.depth;
  if (event.is(EventType::begin) && !rest.of_collector() && rest.depth < kMaxDepth) {
    if (lists_all && rest.depth < StreamCursor::kListedScopes)
      rest.open.push_back({event.site, rest.first_index, event.time, event.name.bytes});
    ++rest.depth;
  } else if (event.site == nullptr && rest.depth > 0) {
    if (lists_all) rest.open.pop_back();
    --rest.depth;
  }
  ++rest.first_index;
}

std::uint64_t text_flags(const Argument& value) { return (value.cut ? kBytesCut : 0) | (value.null ? kBytesNull : 0); }

}  // namespace

RecordingWriter::RecordingWriter(ChunkDestination& out, const Recording& recording)
    : out_(out),
      id_(recording.id),
      first_sequence_(recording.first_sequence),
      // Without an about chunk, only a skipped number can tell a reader that a piece of a stream may be missing.
      sequence_(recording.first_sequence + (recording.described ? 0 : 1)),
      wall_offset_(static_cast<std::uint64_t>(recording.start_wall) - recording.start),
      memory_(Mapping::anonymous(ChunkWriter::memory_needed(kCapacity))),
      chunk_(memory_.bytes(), kCapacity) {
  if (!chunk_.usable()) throw std::bad_alloc();
  Recording unfinished = recording;
  unfinished.next_sequence = first_sequence_;
  unfinished.ending = EndingKind::unknown;
  unfinished.crash.reset();
  unfinished.symbols.clear();
  add_about(unfinished);
}

void RecordingWriter::add_about(const Recording& recording) {
  if (!recording.described) return;
  const std::string payload = describe(recording);
  Chunk about{{.kind = ChunkKind::about, .recording = id_}, as_bytes(payload)};
  about.header.describe(about.payload);
  out_.add(about);
}

void RecordingWriter::copy_chunk(const ChunkPlace& place) {
  flush();
  out_.add_copy(place, sequence_++);
}

bool RecordingWriter::copy_part(const DecodedChunk& chunk, const DecodedSegment& decoded, const SegmentPart& part) {
  Segment rest = *decoded.segment;
  rest.start = std::max(rest.start, part.earliest);
  StoredEvents events(chunk, decoded);
  const auto has_more = [&] { return !events.done() && events.time() < part.range.to; };
  for (; has_more() && (events.index() < part.first_index || events.time() < part.range.from); events.advance())
    move_past(events.read(false), rest);
  if (!has_more() && rest.events > 0) return !events.done();

  begin_segment(rest);
  for (; has_more(); events.advance()) {
    StoredEvent& event = events.read();
    // The copy must not claim that switches are known past the end of the range.
    if (event.is(EventType::switches_known))
      event.set_number(Field::until, std::min(event.number(Field::until), static_cast<std::uint64_t>(part.range.to)));
    add(event);
  }
  end_segment();
  return !events.done();
}

bool RecordingWriter::is_full() const {
  return chunk_.event_bytes() + chunk_.directory_bytes() >= kFullBytes ||
         std::max(chunk_.sites(), chunk_.segments()) >= kFullList;
}

std::size_t RecordingWriter::number_of(const Site& site) {
  const auto [entry, is_new] = site_numbers_.try_emplace(&site, chunk_.sites());
  if (is_new) chunk_.add_site(as_bytes(site.entry));
  return entry->second;
}

void RecordingWriter::begin_segment(const Segment& segment) {
  if (is_full()) flush();
  rest_ = segment;
  entry_ = {segment.stream,      segment.flags,        segment.tid,   segment.os_name, segment.given_name,
            segment.first_index, Ticks(segment.start), segment.start, segment.start};
  chunk_.open_segment(1, segment.depth, segment.open.size());
  for (const ListedScope& scope : segment.open)
    chunk_.add_open_scope(number_of(*scope.site), scope.index, scope.begin, scope.name);
}

void RecordingWriter::add(const StoredEvent& event) {
  // Each segment lists its open scopes again, so it should have more events than that.
  if (is_full() && rest_.first_index - entry_.first_index > rest_.open.size()) {
    end_segment();
    rest_.start = entry_.end;
    begin_segment(Segment(rest_));
  }
  const Nanos delta = std::max<Nanos>(event.time - entry_.end, 0);
  entry_.end += delta;
  const Site* site = event.site;
  if (site == nullptr) {
    chunk_.add_end(delta);
    if (rest_.depth > 0 && rest_.open.size() == rest_.depth) site = rest_.open.back().site;
  } else {
    const std::size_t number = number_of(*site);
    add_values(event, number);
    chunk_.add_event(number, site->type == EventType::begin, delta);
  }
  if (site != nullptr && (site->flags & kOwnSite) != 0) chunk_.count_own_event();
  move_past(event, rest_);
}

void RecordingWriter::add_values(const StoredEvent& event, std::size_t site) {
  if ((event.site->flags & kNamedByEvent) != 0) chunk_.add_text(event.name.bytes, text_flags(event.name));
  std::size_t field = 0;
  std::uint64_t pairs_left = 0;
  for (const Argument& value : event.fields) {
    const bool is_pair = pairs_left > 0;
    if (is_pair) chunk_.add_pair_key(value.key, value.type);
    if (storage_of(value.type) == FieldStorage::pairs) {
      chunk_.add_pair_count(pairs_left = value.bits);
    } else if (storage_of(value.type) == FieldStorage::bytes) {
      chunk_.add_text(value.bytes, text_flags(value));
    } else if (is_pair) {
      chunk_.add_pair_number(value.type, value.bits);
    } else {
      chunk_.add_number(site, field, value.type, value.bits);
    }
    is_pair ? --pairs_left : ++field;
  }
}

void RecordingWriter::end_segment() {
  chunk_.close_segment(entry_);
  times_ = {std::min(times_.from, entry_.start), std::max(times_.to, entry_.end + 1)};
}

void RecordingWriter::flush() {
  if (chunk_.segments() == 0) return;
  const auto anchor = [this](Nanos time) { return Anchor{Ticks(time), time, static_cast<Nanos>(time + wall_offset_)}; };
  std::optional<Chunk> chunk = chunk_.finish_chunk(std::array{anchor(times_.from), anchor(times_.to)});
  if (!chunk)
    throw std::runtime_error("a chunk of the new trace would be past the format's limit of 16 MiB or 65,536 sites");
  chunk->header.recording = id_;
  chunk->header.sequence = sequence_++;
  out_.add(*chunk);
  chunk_.start_chunk();
  site_numbers_.clear();
  times_ = {kNever, 0};
}

void RecordingWriter::finish(Recording recording) {
  flush();
  recording.first_sequence = first_sequence_;
  recording.next_sequence = sequence_;
  add_about(recording);
}

}  // namespace tacho
