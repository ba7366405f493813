// An event is identified by its stream and index, whichever chunk it is in. A first pass finds the indices that the
// pieces have between them. Later passes take from each segment what comes next in its stream. One is usually enough.
#include "analysis/edit/pieces.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <unordered_map>

#include "analysis/edit/description.hpp"
#include "analysis/edit/recording_writer.hpp"

namespace tacho {
namespace {

constexpr std::string_view kHole = "Events are missing between the pieces from which this was merged.";

struct Piece {
  Recording recording;
  ChunkList chunks;
};

// Lists chunks as those of the index's last recording.
class IndexedChunks final : public ChunkDestination {
 public:
  explicit IndexedChunks(ChunkIndex& index) : index_(index) {}

  void add(const Chunk& chunk) override {
    if (chunk.header.kind != ChunkKind::events) return;
    std::vector<std::uint8_t> bytes(ChunkHeader::kSize);
    bytes.insert(bytes.end(), chunk.payload.begin(), chunk.payload.end());
    OpenedFile& file = *index_.files.emplace_back(std::make_shared<OpenedFile>());
    file.path = index_.recordings.back().files.back()->path;
    file.bytes.emplace(std::move(bytes));
    add_copy({&file, 0, chunk.header, 0}, chunk.header.sequence);
  }

  void add_copy(const ChunkPlace& place, std::uint64_t /*sequence*/) override {
    index_.chunks.emplace_back(place).recording = index_.recordings.back().number;
  }

 private:
  ChunkIndex& index_;
};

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
  whole.files.clear();
  for (const Piece& piece : pieces) {
    const Recording& each = piece.recording;
    whole.files.push_back(each.files.front());
    if (each.first_event) whole.first_event = std::min(whole.first_event.value_or(kNever), *each.first_event);
    whole.last_event = std::max(whole.last_event, each.last_event);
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
  Joiner(Trace& trace, std::span<const Piece> pieces, Recording& whole, ChunkDestination& out)
      : trace_(trace), pieces_(pieces), whole_(whole), writer_(out, whole) {}

  void join() {
    visit_pieces(&Joiner::survey);
    if (has_hole()) whole_.gaps.emplace_back(kHole);
    do {
      has_postponed_ = has_written_ = false;
      visit_pieces(&Joiner::take);
    } while (has_postponed_ && has_written_);
    whole_.lost = std::max(whole_.lost, lost_);
    writer_.flush();
  }

 private:
  struct Stream {
    Indices unwritten;
    std::optional<std::uint64_t> written_to;
    Nanos start = 0;               // of the last segment that was written
    bool is_carrying = false;      // that segment was a carried one
    const Piece* owner = nullptr;  // for a stream in which a cut repeats the scheduler's state
  };

  void visit_pieces(void (Joiner::*visit)(const Piece&, const ChunkPlace&, const ChunkDirectory&)) {
    for (const Piece& piece : pieces_) {
      const auto visit_directory = [&](const ChunkPlace& place, const DecodedChunk& chunk) {
        (this->*visit)(piece, place, chunk.directory);
      };
      visit_chunks(trace_, piece.chunks, visit_directory, DecodedStreams::none);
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

  void survey(const Piece& piece, const ChunkPlace& /*place*/, const ChunkDirectory& directory) {
    for (const Segment& segment : directory.segments) {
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

  void take(const Piece& piece, const ChunkPlace& place, const ChunkDirectory& directory) {
    std::vector<std::pair<std::size_t, SegmentPart>> parts;  // by the segment's place in the directory
    bool is_whole = true;
    for (const Segment& segment : directory.segments) {
      const std::optional<SegmentPart> part = claim(piece, segment);
      is_whole = is_whole && part && part->first_index <= segment.first_index && part->earliest <= segment.start;
      if (part) parts.emplace_back(&segment - directory.segments.data(), *part);
    }
    if (is_whole) writer_.copy_chunk(place);
    const bool has_losses =
        std::ranges::find(directory.sites, EventType::lost, &ChunkSite::type) != directory.sites.end();
    if (parts.empty() || (is_whole && !has_losses)) return;
    visit_whole_chunk(trace_, place, [&](const DecodedChunk& chunk) {
      // The file may have changed since its directory was read.
      if (chunk.segments.size() != directory.segments.size()) return;
      for (const auto& [number, part] : parts) {
        if (has_losses) count_losses(chunk, chunk.segments[number], part);
        if (!is_whole) writer_.copy_part(chunk, chunk.segments[number], part);
      }
      writer_.flush();
    });
  }

  // Each cut counts only its own losses, so they are added up again.
  void count_losses(const DecodedChunk& chunk, const DecodedSegment& decoded, const SegmentPart& part) {
    for (StoredEvents events(chunk, decoded); whole_.lost > 0 && !events.done(); events.advance()) {
      if (events.is(EventType::lost) && events.index() >= part.first_index) lost_ += events.read().number(Field::count);
    }
  }

  Trace& trace_;
  std::span<const Piece> pieces_;
  Recording& whole_;
  RecordingWriter writer_;
  std::unordered_map<std::uint64_t, Stream> streams_;
  std::uint64_t lost_ = 0;
  bool has_postponed_ = false;  // in this pass, a segment had to wait for one of another piece
  bool has_written_ = false;
};

// By the recording's id, and in the order of time.
std::map<std::uint64_t, std::vector<Piece>> pieces_of(const Trace& trace) {
  std::map<std::uint64_t, std::vector<Piece>> all;
  std::vector<ChunkList> chunks = chunks_by_recording(trace);
  for (const Recording& each : trace.recordings()) all[each.id].push_back({each, std::move(chunks[each.number])});
  for (auto& [id, pieces] : all) {
    std::ranges::stable_sort(pieces, {}, [](const Piece& piece) {
      const Recording& each = piece.recording;
      return std::tuple(!each.described, start_of(each), each.first_sequence, -end_of(each));
    });
  }
  return all;
}

}  // namespace

ChunkIndex join_pieces(ChunkIndex pieces, std::size_t threads) {
  std::set<std::uint64_t> ids;
  for (const Recording& each : pieces.recordings) ids.insert(each.id);
  if (ids.size() == pieces.recordings.size()) return pieces;

  ChunkIndex joined{pieces.files, {}, {}, pieces.has_gaps};
  Trace trace([&](ThreadPool& /*pool*/, const Progress& /*progress*/) { return std::move(pieces); },
              {.threads = threads, .grouping = Grouping::one_group});
  IndexedChunks out(joined);
  for (const auto& [id, own] : pieces_of(trace)) {
    Recording& whole = joined.recordings.emplace_back(own.size() > 1 ? describe_whole(own) : own.front().recording);
    whole.number = static_cast<std::uint32_t>(joined.recordings.size() - 1);
    if (own.size() > 1) {
      Joiner(trace, own, whole, out).join();
    } else {
      for (const std::size_t number : own.front().chunks) out.add_copy(trace.chunks()[number], 0);
    }
  }
  return joined;
}

}  // namespace tacho
