#include "analysis/edit/recording_writer.hpp"

#include <algorithm>

#include "analysis/edit/description.hpp"
#include "formats/buffer/stream_cursor.hpp"

namespace tacho {
namespace {

// Makes `rest` describe its segment from after this event.
void pass_over(const StoredEvent& event, Segment& rest) {
  if (event.is(EventType::begin) && !rest.of_collector() && rest.depth < kMaxDepth) {
    if (rest.open.size() == rest.depth++ && rest.open.size() < StreamCursor::kListedScopes) {
      rest.open.push_back({event.site, rest.first_index, event.time, event.name.bytes});
    }
  } else if (event.site == nullptr && rest.depth > 0 && rest.open.size() == rest.depth--) {
    rest.open.pop_back();
  }
  ++rest.first_index;
}

}  // namespace

RecordingWriter::RecordingWriter(NewTrace& out, const Recording& recording)
    : out_(out),
      id_(recording.id),
      first_sequence_(recording.first_sequence),
      sequence_(recording.first_sequence),
      wall_offset_(static_cast<Nanos>(static_cast<std::uint64_t>(recording.start_wall) - recording.start)) {
  // Chunks without an about chunk say through their numbers that a piece of a stream may be missing.
  if (!recording.described) ++sequence_;
  Recording unfinished = recording;
  unfinished.next_sequence = first_sequence_;
  unfinished.ending = EndingKind::unknown;
  unfinished.crash.reset();
  unfinished.symbols.clear();
  add_about(unfinished);
}

void RecordingWriter::add_about(const Recording& recording) {
  if (recording.described) out_.add({.kind = ChunkKind::about, .recording = id_}, as_bytes(describe(recording)));
}

void RecordingWriter::copy(StoredTrace& source, const ChunkPlace& place) {
  flush();
  ChunkHeader header = place.header;
  header.sequence = sequence_++;
  out_.add(header, source.payload(place));
}

Nanos RecordingWriter::copy(StoredTrace& source, const ChunkPlace& place, const DecodedChunk& chunk,
                            const Segment& segment, const SegmentPart& part) {
  StoredEvents events(chunk, segment, part.floor);
  Segment rest = segment;
  rest.start = std::max({segment.start, part.from, part.floor});
  ChunkBuilder* builder = nullptr;
  Nanos last = part.floor;
  while (StoredEvent* event = events.next()) {
    if (events.malformed() || (last = event->time) >= part.to) break;
    if (events.index() < part.from_index || event->time < part.from) {
      pass_over(*event, rest);
      continue;
    }
    // It must not vouch for switches that are left out.
    if (event->is(EventType::switches_known)) {
      event->set_number(Field::until, std::min(event->number(Field::until), static_cast<std::uint64_t>(part.to)));
    }
    if (builder == nullptr) builder = &open_segment(source, rest);
    builder->add(*event);
  }
  if (builder != nullptr) builder->close_segment();
  if (events.malformed()) source.note_malformed(place);
  return last;
}

ChunkBuilder& RecordingWriter::open_segment(const StoredTrace& source, const Segment& segment) {
  if (builder_ && builder_->full()) flush();
  ChunkBuilder& builder = builder_ ? *builder_ : builder_.emplace(source.vocabulary(), wall_offset_);
  builder.open_segment(segment);
  return builder;
}

void RecordingWriter::flush() {
  if (!builder_) return;
  ChunkHeader header{.kind = ChunkKind::events, .recording = id_, .sequence = sequence_++};
  const std::string payload = builder_->finish(header);
  out_.add(header, as_bytes(payload));
  builder_.reset();
}

void RecordingWriter::finish(Recording recording) {
  flush();
  recording.first_sequence = first_sequence_;
  recording.next_sequence = sequence_;
  add_about(recording);
}

}  // namespace tacho
