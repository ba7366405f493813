// An event is known by its stream and index, whichever chunk it is in. A first pass finds the indices that the pieces
// have between them. Later ones take from each segment what comes next in its stream: usually one pass takes it all.
#include "analysis/edit/pieces.hpp"

#include <algorithm>
#include <map>
#include <tuple>
#include <unordered_map>

#include "analysis/edit/description.hpp"
#include "analysis/edit/recording_writer.hpp"

namespace tacho {
namespace {

constexpr std::string_view kHole = "Events are missing between the pieces from which this was merged.";

bool is_carried(const Segment& segment) { return (segment.flags & kCarriedSegment) != 0; }

// A set of indices, as ranges that do not touch.
class Indices {
 public:
  void add(std::uint64_t begin, std::uint64_t end) {
    for (auto at = begins_.lower_bound(begin); at != begins_.end() && at->second <= end; at = begins_.erase(at)) {
      begin = std::min(begin, at->second);
      end = std::max(end, at->first);
    }
    begins_[end] = begin;
  }
  void remove_below(std::uint64_t index) {
    begins_.erase(begins_.begin(), begins_.upper_bound(index));
    if (!begins_.empty()) begins_.begin()->second = std::max(lowest(), index);
  }

  // Past all indices if there is none.
  [[nodiscard]] std::uint64_t lowest() const { return begins_.empty() ? UINT64_MAX : begins_.begin()->second; }
  [[nodiscard]] std::size_t ranges() const { return begins_.size(); }

 private:
  std::map<std::uint64_t, std::uint64_t> begins_;  // by their ends
};

// The recording as the piece that saw most of it describes it, but from the start of the earliest.
Recording describe_whole(std::span<const Piece> pieces) {
  const auto reach = [](const Piece& piece) {
    const Recording& each = piece.recording;
    return std::tuple(
        each.described,
        each.ending != EndingKind::snapshot && each.ending != EndingKind::running && each.ending != EndingKind::unknown,
        end_of(each));
  };
  Recording whole = std::ranges::max_element(pieces, {}, reach)->recording;
  whole.gaps.clear();
  for (const Piece& piece : pieces) {
    const Recording& each = piece.recording;
    if (!each.described) continue;
    for (const auto& [module, symbols] : each.symbols) {
      ModuleSymbols all = *symbols;
      if (const auto others = whole.symbols_of(module)) all.insert(others->begin(), others->end());
      whole.symbols[module] = std::make_shared<const ModuleSymbols>(std::move(all));
    }
    if (each.start < whole.start) set_start(whole, each.start);
    whole.lost = std::max(whole.lost, each.lost);
    for (const std::string& gap : each.gaps) {
      if (gap != kHole && std::ranges::find(whole.gaps, gap) == whole.gaps.end()) whole.gaps.push_back(gap);
    }
  }
  whole.uncut_start = pieces.front().recording.uncut_start;
  whole.first_sequence = pieces.front().recording.first_sequence;
  return whole;
}

class Joiner {
 public:
  Joiner(std::span<Piece> pieces, NewTrace& out)
      : pieces_(pieces), whole_(describe_whole(pieces)), writer_(out, whole_) {}

  void join() {
    for (const Piece& piece : pieces_) survey(piece);
    if (has_hole()) whole_.gaps.emplace_back(kHole);
    do {
      put_off_ = progressed_ = false;
      for (const Piece& piece : pieces_) take(piece);
    } while (put_off_ && progressed_);
    for (const Piece& piece : pieces_) whole_ = standalone(std::move(whole_), piece.open().damage());
    whole_.lost = std::max(whole_.lost, lost_);
    writer_.finish(whole_);
  }

 private:
  struct Stream {
    Indices left;
    std::optional<std::uint64_t> written_to;
    Nanos start = 0;  // of its last segment
    bool carrying = false;
  };

  // A cut restates the scheduler's state at its start, which is wanted only if no other piece goes through that time.
  [[nodiscard]] bool is_superseded(const Segment& segment) const {
    return is_carried(segment) && segment.of_collector() && std::ranges::any_of(pieces_, [&](const Piece& piece) {
             return start_of(piece.recording) < segment.start && segment.start < end_of(piece.recording);
           });
  }

  void survey(const Piece& piece) {
    StoredTrace& source = piece.open();
    for (const ChunkPlace& place : source.chunks(piece.number)) {
      const std::unique_ptr<DecodedChunk> chunk = source.decode(place);
      for (const Segment& segment : chunk ? std::span(chunk->directory.segments) : std::span<Segment>()) {
        if (segment.events == 0 || (is_carried(segment) && !segment.of_collector()) || is_superseded(segment)) continue;
        streams_[segment.stream].left.add(segment.first_index, segment.first_index + segment.events);
      }
    }
  }

  [[nodiscard]] bool has_hole() const {
    Nanos reached = end_of(pieces_.front().recording);
    for (const Piece& piece : pieces_) {
      if (piece.recording.uncut_start && piece.recording.start > reached) return true;
      reached = std::max(reached, end_of(piece.recording));
    }
    return std::ranges::any_of(streams_, [](const auto& entry) { return entry.second.left.ranges() > 1; });
  }

  // The part of the segment that is next in its stream, which then counts as written.
  std::optional<SegmentPart> claim(const Segment& segment) {
    if (is_superseded(segment)) return std::nullopt;
    Stream& stream = streams_[segment.stream];
    const std::uint64_t next = stream.left.lowest();
    const std::uint64_t end = segment.first_index + segment.events;
    put_off_ |= segment.first_index > next;

    bool wanted = segment.first_index <= next && next < end;
    if (is_carried(segment) && !segment.of_collector()) {
      wanted = end <= next && (!stream.written_to || (stream.carrying && stream.written_to == segment.first_index));
    } else if (segment.events == 0) {
      wanted = end <= next && std::pair(end, segment.start) > std::pair(stream.written_to.value_or(0), stream.start);
    }
    if (!wanted) return std::nullopt;

    const SegmentPart part{.from_index = next < end ? next : 0, .floor = segment.of_collector() ? 0 : stream.start};
    progressed_ = true;
    stream.left.remove_below(end);
    stream.written_to = end;
    stream.carrying = is_carried(segment);
    stream.start = std::max(stream.start, segment.start);
    return part;
  }

  void take(const Piece& piece) {
    StoredTrace& source = piece.open();
    std::vector<std::optional<SegmentPart>> parts;
    for (const ChunkPlace& place : source.chunks(piece.number)) {
      const std::unique_ptr<DecodedChunk> chunk = source.decode(place);
      if (!chunk) continue;
      parts.clear();
      bool whole = true;
      for (const Segment& segment : chunk->directory.segments) {
        const std::optional<SegmentPart>& part = parts.emplace_back(claim(segment));
        whole = whole && part && part->from_index <= segment.first_index && part->floor <= segment.start;
        if (part && whole_.lost > 0) count_lost(*chunk, segment, *part);
      }
      if (whole) writer_.copy(source, place);
      for (std::size_t number = 0; number < parts.size() && !whole; ++number) {
        if (const std::optional<SegmentPart>& part = parts[number])
          write(source, place, *chunk, chunk->directory.segments[number], *part);
      }
      writer_.flush();
    }
  }

  void write(StoredTrace& source, const ChunkPlace& place, const DecodedChunk& chunk, const Segment& segment,
             const SegmentPart& part) {
    Segment raised = segment;
    raised.start = std::max(segment.start, part.floor);
    if (segment.events == 0) return writer_.open_segment(source, raised).close_segment();
    writer_.copy(source, place, chunk, segment, part);
  }

  // Each cut counts only its own losses.
  void count_lost(const DecodedChunk& chunk, const Segment& segment, const SegmentPart& part) {
    for (StoredEvents events(chunk, segment); const StoredEvent* event = events.next();) {
      if (event->is(EventType::lost) && events.index() >= part.from_index) lost_ += event->number(Field::count);
    }
  }

  std::span<Piece> pieces_;
  Recording whole_;
  RecordingWriter writer_;
  std::unordered_map<std::uint64_t, Stream> streams_;
  std::uint64_t lost_ = 0;
  bool put_off_ = false;  // a segment had to wait for another piece's
  bool progressed_ = false;
};

void write_single(const Piece& piece, NewTrace& out) {
  StoredTrace& source = piece.open();
  RecordingWriter writer(out, piece.recording);
  for (const ChunkPlace& place : source.chunks(piece.number)) {
    if (source.decode(place)) writer.copy(source, place);
  }
  writer.finish(standalone(piece.recording, source.damage()));
}

}  // namespace

void write_joined(std::span<Piece> pieces, NewTrace& out) {
  if (pieces.size() == 1) return write_single(pieces.front(), out);
  std::ranges::stable_sort(pieces, {}, [](const Piece& piece) {
    const Recording& each = piece.recording;
    return std::tuple(!each.described, start_of(each), each.first_sequence, -end_of(each));
  });
  Joiner(pieces, out).join();
}

}  // namespace tacho
