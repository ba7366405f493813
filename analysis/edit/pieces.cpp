// An event is identified by its stream and index, whichever chunk it is in. A first pass finds the indices that the
// pieces have between them. Later passes take from each segment what comes next in its stream. One is usually enough.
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

  // Returns UINT64_MAX if the set is empty.
  [[nodiscard]] std::uint64_t lowest() const { return begins_.empty() ? UINT64_MAX : begins_.begin()->second; }
  [[nodiscard]] std::size_t ranges() const { return begins_.size(); }

 private:
  std::map<std::uint64_t, std::uint64_t> begins_;  // by their ends
};

// Takes the description from the piece that reaches furthest, and the start from the earliest.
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
  Joiner(std::span<Piece> pieces, NewTrace& out, const Progress& progress)
      : pieces_(pieces), progress_(progress), whole_(describe_whole(pieces)), writer_(out, whole_) {
    for (const Piece& piece : pieces_) visits_expected_ += 2.0 * static_cast<double>(piece.chunks().size());
  }

  void join() {
    visit_pieces(&Joiner::survey);
    if (has_hole()) whole_.gaps.emplace_back(kHole);
    do {
      has_postponed_ = has_written_ = false;
      visit_pieces(&Joiner::take);
    } while (has_postponed_ && has_written_);
    for (const Piece& piece : pieces_) whole_ = standalone(std::move(whole_), piece.trace().damage());
    whole_.lost = std::max(whole_.lost, lost_);
    writer_.finish(whole_);
  }

 private:
  struct Stream {
    Indices unwritten;
    std::optional<std::uint64_t> written_to;
    Nanos start = 0;               // of the last segment that was written
    bool is_carrying = false;      // that segment was a carried one
    const Piece* owner = nullptr;  // for a stream in which a cut repeats the scheduler's state
  };

  void visit_pieces(void (Joiner::*visit)(const Piece&, const ChunkPlace&, const DecodedChunk&)) {
    for (const Piece& piece : pieces_) {
      visit_chunks(piece.trace(), piece.chunks(), [&](const ChunkPlace& place, const DecodedChunk& chunk) {
        (this->*visit)(piece, place, chunk);
        progress_(std::min(++visits_ / visits_expected_, 1.0));
      });
    }
  }

  // A cut repeats the scheduler's state at its start. That is needed from one cut only, and not at all if another piece
  // covers that time.
  bool is_superseded(const Piece& piece, const Segment& segment) {
    if (!is_carried(segment) || !segment.of_collector()) return false;
    const Piece*& owner = streams_[segment.stream].owner;
    if (owner == nullptr) owner = &piece;
    return owner != &piece || std::ranges::any_of(pieces_, [&](const Piece& other) {
             return start_of(other.recording) < segment.start && segment.start < end_of(other.recording);
           });
  }

  void survey(const Piece& piece, const ChunkPlace& /*place*/, const DecodedChunk& chunk) {
    for (const Segment& segment : chunk.directory.segments) {
      if (segment.events > 0 && (!is_carried(segment) || segment.of_collector()) && !is_superseded(piece, segment))
        streams_[segment.stream].unwritten.add(segment.first_index, segment.first_index + segment.events);
    }
  }

  [[nodiscard]] bool has_hole() const {
    Nanos reached = end_of(pieces_.front().recording);
    for (const Piece& piece : pieces_) {
      if (piece.recording.uncut_start && piece.recording.start > reached) return true;
      reached = std::max(reached, end_of(piece.recording));
    }
    return std::ranges::any_of(streams_, [](const auto& entry) { return entry.second.unwritten.ranges() > 1; });
  }

  // Gives the part of the segment that is next in its stream, if there is one, and counts it as written.
  std::optional<SegmentPart> claim(const Piece& piece, const Segment& segment) {
    if (is_superseded(piece, segment)) return std::nullopt;
    Stream& stream = streams_[segment.stream];
    const std::uint64_t next = stream.unwritten.lowest();
    const std::uint64_t end = segment.first_index + segment.events;
    has_postponed_ |= segment.first_index > next;

    bool wanted = segment.first_index <= next && next < end;
    if (is_carried(segment) && !segment.of_collector()) {
      // A thread's carried events are needed only before all its others.
      wanted = end <= next && (!stream.written_to || (stream.is_carrying && stream.written_to == segment.first_index));
    } else if (segment.events == 0) {
      wanted = end <= next && std::pair(end, segment.start) > std::pair(stream.written_to.value_or(0), stream.start);
    }
    if (!wanted) return std::nullopt;

    const SegmentPart part{.first_index = next < end ? next : 0, .earliest = segment.of_collector() ? 0 : stream.start};
    has_written_ = true;
    stream.unwritten.remove_below(end);
    stream.written_to = end;
    stream.is_carrying = is_carried(segment);
    stream.start = std::max(stream.start, segment.start);
    return part;
  }

  void take(const Piece& piece, const ChunkPlace& place, const DecodedChunk& chunk) {
    std::vector<std::pair<const DecodedSegment*, SegmentPart>> parts;
    bool is_whole = true;
    for (const DecodedSegment& decoded : chunk.segments) {
      const Segment& segment = *decoded.segment;
      const std::optional<SegmentPart> part = claim(piece, segment);
      is_whole = is_whole && part && part->first_index <= segment.first_index && part->earliest <= segment.start;
      if (!part) continue;
      parts.emplace_back(&decoded, *part);
      // Each cut counts only its own losses, so they are added up again.
      for (StoredEvents events(chunk, decoded); whole_.lost > 0 && !events.done(); events.advance()) {
        if (events.is(EventType::lost) && events.index() >= part->first_index)
          lost_ += events.read().number(Field::count);
      }
    }
    if (is_whole) return writer_.copy_chunk(piece.trace(), place);
    for (const auto& [decoded, part] : parts) writer_.copy_part(chunk, *decoded, part);
    writer_.flush();
  }

  std::span<Piece> pieces_;
  const Progress& progress_;
  double visits_ = 0;
  double visits_expected_ = 0;
  Recording whole_;
  RecordingWriter writer_;
  std::unordered_map<std::uint64_t, Stream> streams_;
  std::uint64_t lost_ = 0;
  bool has_postponed_ = false;  // in this pass, a segment had to wait for one of another piece
  bool has_written_ = false;
};

}  // namespace

void write_joined(std::span<Piece> pieces, NewTrace& out, const Progress& progress) {
  std::ranges::stable_sort(pieces, {}, [](const Piece& piece) {
    const Recording& each = piece.recording;
    return std::tuple(!each.described, start_of(each), each.first_sequence, -end_of(each));
  });
  if (pieces.size() > 1) return Joiner(pieces, out, progress).join();

  const Piece& only = pieces.front();
  RecordingWriter writer(out, only.recording);
  double copied = 0;
  visit_chunks(only.trace(), only.chunks(), [&](const ChunkPlace& place, const DecodedChunk& /*chunk*/) {
    writer.copy_chunk(only.trace(), place);
    progress(++copied / static_cast<double>(only.chunks().size()));
  });
  writer.finish(standalone(only.recording, only.trace().damage()));
}

}  // namespace tacho
