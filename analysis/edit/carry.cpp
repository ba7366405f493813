#include "analysis/edit/carry.hpp"

#include <algorithm>

namespace tacho {
namespace {

// This plus the time of the cut is the id of the stream that repeats the scheduler's state.
constexpr std::uint64_t kSchedulerStream = 1ULL << 62;

struct CarriedStream : CutStart::Stream {
  std::size_t last_chunk = SIZE_MAX;  // of those before the cut
  Segment segment = {};               // with the thread's latest names, and the index after its last event
  std::vector<StoredEvent> copies = {};
  std::size_t passed = 0;                     // how many of `events` have been looked for
  std::optional<std::size_t> open_turn = {};  // the copy of a `fiber_enter` whose `fiber_leave` is still to be found

  [[nodiscard]] bool has_events_below(std::uint64_t index) const {
    return passed < events.size() && events[passed].first < index;
  }
};

class Carrier {
 public:
  Carrier(Trace& trace, CutStart start) : trace_(trace), start_(std::move(start)) {
    for (auto& [id, stream] : start_.streams) {
      std::ranges::sort(stream.events);
      streams_.emplace(id, CarriedStream{std::move(stream)});
    }
  }

  // Decodes only the chunks that have an event in force, or that are a stream's last before the cut.
  void fetch(const ChunkList& chunks) {
    const auto visit_segments = [&](std::size_t chunk, const auto& visit) {
      for (const ChunkOutline::SegmentOutline& segment : trace_.outlines()[chunk].segments) {
        const auto stream = streams_.find(segment.stream);
        if (stream != streams_.end() && segment.start < start_.time) visit(stream->second, segment);
      }
    };
    for (const std::size_t chunk : chunks) {
      visit_segments(chunk, [&](CarriedStream& stream, const auto& segment) {
        if (!segment.of_collector) stream.last_chunk = chunk;
      });
    }
    for (const std::size_t chunk : chunks) {
      bool is_needed = false;
      visit_segments(chunk, [&](const CarriedStream& stream, const auto& segment) {
        is_needed |= stream.open_turn || stream.last_chunk == chunk ||
                     stream.has_events_below(segment.first_index + segment.events);
      });
      if (is_needed)
        visit_chunks(trace_, {&chunk, 1}, [this](const ChunkPlace&, const DecodedChunk& decoded) { fetch(decoded); });
    }
  }

  std::unordered_map<std::uint64_t, std::uint64_t> write(RecordingWriter& writer, Nanos to) {
    std::unordered_map<std::uint64_t, std::uint64_t> first_indices;
    for (auto& [id, stream] : streams_) {
      if (stream.last_chunk != SIZE_MAX) write_events(writer, stream);
    }
    for (auto& [id, stream] : streams_) {
      if (stream.last_chunk == SIZE_MAX || !stream.next_index) continue;
      stream.segment.first_index = first_indices[id] = *stream.next_index;
      stream.segment.start = start_.time;
      stream.segment.depth = stream.depth;
      stream.segment.open = std::move(stream.open);
      writer.begin_segment(stream.segment);
      writer.end_segment();
    }
    write_scheduler_states(writer, to);
    writer.flush();
    return first_indices;
  }

 private:
  void fetch(const DecodedChunk& chunk) {
    for (const DecodedSegment& decoded : chunk.segments) {
      const Segment& segment = *decoded.segment;
      const auto found = streams_.find(segment.stream);
      if (found == streams_.end() || segment.start >= start_.time) continue;
      CarriedStream& stream = found->second;
      StoredEvents events(chunk, decoded);
      const std::uint64_t end = segment.first_index + segment.events;
      // For a thread that has ended, read on to find its last event.
      const auto looks_further = [&] { return stream.has_events_below(end) || stream.open_turn || !stream.next_index; };
      for (; !events.done() && events.time() < start_.time && looks_further(); events.advance()) fetch(events, stream);
      stream.segment = {.stream = segment.stream,
                        .flags = segment.flags & ~kCarriedSegment,
                        .tid = segment.tid,
                        .os_name = keep(segment.os_name),
                        .given_name = keep(segment.given_name),
                        .first_index = events.index(),
                        .open = {}};
    }
  }

  void fetch(StoredEvents& events, CarriedStream& stream) {
    std::optional<Nanos> time;
    for (; stream.has_events_below(events.index() + 1); ++stream.passed) {
      if (stream.events[stream.passed].first == events.index()) time = stream.events[stream.passed].second;
    }
    if (stream.open_turn && events.is(EventType::fiber_enter)) {
      // The turn has no leave. Carried without one, it would seem to last into the range.
      stream.copies.erase(stream.copies.begin() + static_cast<std::ptrdiff_t>(*stream.open_turn));
      stream.open_turn.reset();
    }
    const bool ends_turn = stream.open_turn && events.is(EventType::fiber_leave);
    if (!time && !ends_turn && !events.is(EventType::thread_exit)) return;

    StoredEvent& copy = stream.copies.emplace_back(events.read());
    copy.time = std::max(copy.time, time.value_or(0));
    copy.name.bytes = keep(copy.name.bytes);
    for (Argument& field : copy.fields)
      std::tie(field.key, field.bytes) = std::pair(keep(field.key), keep(field.bytes));
    if ((!ends_turn && !copy.is(EventType::fiber_enter)) || copy.fields.empty()) return;

    // The fiber's `breaks` count may have changed in a turn that is not carried.
    const auto breaks = start_.fiber_breaks.find(copy.fields.front().bits);
    if (breaks != start_.fiber_breaks.end()) copy.set_number(Field::breaks, breaks->second);
    if (stream.turns.contains(copy.index)) stream.open_turn = stream.copies.size() - 1;
    if (!ends_turn) return;
    const CutStart::Turn turn = stream.turns[stream.copies[*std::exchange(stream.open_turn, {})].index];
    copy.set_number(Field::scopes, turn.scopes);
    copy.set_number(Field::hidden, turn.hidden);
    stream.copies.resize(stream.copies.size() + turn.scopes, StoredEvent{.time = copy.time, .index = copy.index});
  }

  // Gives a copy of the text that outlives its chunk.
  std::string_view keep(std::string_view text) { return text.empty() ? "" : texts_.text(texts_.id_of(text)); }

  // A scope that is known only from a list of open scopes has no arguments.
  const Site* without_fields(const Site& site) {
    const auto [bare, is_new] = sites_without_fields_.try_emplace(&site, site);
    if (!is_new) return &bare->second;
    ParsedSite parsed;
    parsed.parse(as_bytes(site.entry));
    SiteDescription description = *parsed.operator->();
    description.fields = {};
    std::vector<std::uint8_t> room(site.entry.size() + kMaxVarint);
    ByteWriter out(room);
    description.encode(out);
    bare->second.entry = keep(as_text(out.written()));
    return &bare->second;
  }

  // The events take the indices just below those of the range, so that no piece of the stream seems to be missing.
  void write_events(RecordingWriter& writer, CarriedStream& stream) {
    for (const ListedScope& scope : stream.missing_begins)
      stream.copies.push_back(
          {without_fields(*scope.site), scope.begin, scope.index, {.key = {}, .bytes = scope.name}});
    if (stream.copies.empty()) return;
    if (!stream.missing_begins.empty()) std::ranges::stable_sort(stream.copies, {}, &StoredEvent::index);
    Segment segment = stream.segment;
    segment.flags |= kCarriedSegment;
    segment.start = stream.copies.front().time;
    const std::uint64_t next_index = stream.next_index.value_or(segment.first_index);
    segment.first_index = next_index - std::min<std::uint64_t>(next_index, stream.copies.size());
    writer.begin_segment(segment);
    for (const StoredEvent& event : stream.copies) writer.add(event);
    writer.end_segment();
  }

  void write_scheduler_states(RecordingWriter& writer, Nanos to) {
    if (start_.scheduler_states.empty()) return;
    writer.begin_segment({.stream = kSchedulerStream + static_cast<std::uint64_t>(start_.time),
                          .flags = kCollectorStream | kCarriedSegment,
                          .os_name = {},
                          .given_name = {},
                          .start = start_.time,
                          .open = {}});
    for (const EventPosition& position : start_.scheduler_states) {
      std::vector<StoredEvent>& copies = streams_.at(position.stream).copies;
      const auto event = std::ranges::lower_bound(copies, position.index, {}, &StoredEvent::index);
      if (event == copies.end() || event->index != position.index) continue;
      event->time = start_.time;
      event->set_number(Field::until, static_cast<std::uint64_t>(std::min(start_.switches_known_until, to)));
      event->set_number(Field::waited_ns, 0);
      writer.add(*event);
    }
    writer.end_segment();
  }

  Trace& trace_;
  CutStart start_;
  std::map<std::uint64_t, CarriedStream> streams_;
  Interner texts_;
  std::map<const Site*, Site> sites_without_fields_;
};

}  // namespace

std::unordered_map<std::uint64_t, std::uint64_t> write_carried(Trace& trace, const ChunkList& chunks, CutStart start,
                                                               Nanos to, RecordingWriter& writer) {
  Carrier carrier(trace, std::move(start));
  carrier.fetch(chunks);
  return carrier.write(writer, to);
}

}  // namespace tacho
