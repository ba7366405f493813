// Takes two passes over a recording: one up to the range, for what is in force at its start, and one through it. Chunks
// that lie inside are copied as they are.
#include "analysis/edit/cut.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_map>
#include <unordered_set>

#include "analysis/edit/carried_threads.hpp"
#include "analysis/edit/description.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

class RecordingCutter {
 public:
  // `advance` hears of each chunk that is done with.
  RecordingCutter(StoredTrace& source, std::size_t number, TimeRange range, std::function<void()> advance)
      : source_(source),
        recording_(source.recordings()[number]),
        chunks_(source.chunks(number)),
        from_(std::max(range.from, recording_.uncut_start ? recording_.start : 0)),
        to_(range.to),
        advance_(std::move(advance)) {}

  // Returns a note if anything that may have been open at the start had to be left out.
  std::optional<std::string> write(NewTrace& out) {
    const std::uint64_t lost = recording_.lost == 0 ? 0 : lost_in_range();
    RecordingWriter writer(out, description(lost));
    walk_until(source_, chunks_, from_, carried_, [this](const ChunkPlace& place) {
      if (!reaches_into_range(place)) advance_();
    });
    carried_.write(writer, from_, to_);
    for (const ChunkPlace& place : chunks_) {
      if (!reaches_into_range(place)) continue;
      write_chunk(writer, place);
      advance_();
    }
    Recording cut = description(lost);
    std::optional<std::string> note = note_on_links();
    if (note) cut.notes.push_back(*note);
    writer.finish(cut);
    return note;
  }

 private:
  [[nodiscard]] std::optional<std::string> note_on_links() const {
    if (carried_.links_left_out() == 0) return std::nullopt;
    return fmt::format(
        "The cut leaves out the async spans, flows and locks that were open at an earlier pause or loss of events, "
        "because they may have ended in it ({}).",
        show_count(carried_.links_left_out()));
  }

  [[nodiscard]] bool reaches_into_range(const ChunkPlace& place) const {
    return place.header.first < to_ && place.header.last >= from_;
  }

  [[nodiscard]] Recording description(std::uint64_t lost) const {
    Recording cut = standalone(recording_, source_.damage());
    cut.uncut_start = cut.uncut_start.value_or(cut.start);
    cut.lost = lost;
    set_start(cut, std::max(cut.start, from_));
    if (cut.crash && (cut.crash->time < from_ || cut.crash->time >= to_)) cut.crash.reset();
    if (to_ <= end_of(recording_)) cut.end = to_;
    if (to_ <= end_of(recording_) && !cut.crash) {
      cut.ending = EndingKind::snapshot;
      cut.ending_detail = "cut";
    }
    return cut;
  }

  // All that cannot be shown to be outside. A stream says what it dropped only with its next event that is no end.
  std::uint64_t lost_in_range() {
    std::uint64_t lost = recording_.lost;
    std::unordered_set<std::uint64_t> past_range;
    for (const ChunkPlace& place : chunks_) {
      const std::unique_ptr<DecodedChunk> chunk = source_.decode(place);
      for (const Segment& segment : chunk ? std::span(chunk->directory.segments) : std::span<Segment>()) {
        bool past = past_range.contains(segment.stream);
        for (StoredEvents events(*chunk, segment); const StoredEvent* event = events.next();) {
          if (event->is(EventType::lost) && (past || event->time < from_))
            lost -= std::min(lost, event->number(Field::count));
          past |= event->site != nullptr && event->time >= to_;
        }
        if (past) past_range.insert(segment.stream);
      }
    }
    return lost;
  }

  [[nodiscard]] bool vouches_past_range(const DecodedChunk& chunk) const {
    return std::ranges::any_of(chunk.directory.segments, [&](const Segment& segment) {
      if (!segment.of_collector()) return false;
      for (StoredEvents events(chunk, segment); const StoredEvent* event = events.next();) {
        if (event->is(EventType::switches_known) && event->number(Field::until) > static_cast<std::uint64_t>(to_))
          return true;
      }
      return false;
    });
  }

  void write_chunk(RecordingWriter& writer, const ChunkPlace& place) {
    const std::unique_ptr<DecodedChunk> chunk = source_.decode(place);
    if (!chunk) return;
    const auto loses_events = [&](const Segment& segment) {
      return floor_of(segment) >= to_ || segment.first_index < carried_.first_index(segment.stream);
    };
    if (place.header.first >= from_ && place.header.last < to_ && !vouches_past_range(*chunk) &&
        std::ranges::none_of(chunk->directory.segments, loses_events)) {
      return writer.copy(source_, place);
    }
    for (const Segment& segment : chunk->directory.segments) {
      if (segment.events == 0 && segment.start >= from_ && segment.start < to_ && !loses_events(segment)) {
        writer.open_segment(source_, segment).close_segment();
      }
      const Nanos last = writer.copy(source_, place, *chunk, segment,
                                     {carried_.first_index(segment.stream), from_, to_, floor_of(segment)});
      if (!segment.of_collector() && last >= from_) floors_[segment.stream] = last;
    }
    writer.flush();
  }

  // A thread's time never falls, though the next chunk's anchors may put its next event a little earlier.
  [[nodiscard]] Nanos floor_of(const Segment& segment) const {
    const auto found = floors_.find(segment.stream);
    return found != floors_.end() ? found->second : 0;
  }

  StoredTrace& source_;
  const Recording& recording_;
  const std::vector<ChunkPlace>& chunks_;
  Nanos from_;
  Nanos to_;
  std::function<void()> advance_;
  CarriedThreads carried_{source_};
  std::unordered_map<std::uint64_t, Nanos> floors_;
};

}  // namespace

std::vector<std::string> cut_trace(StoredTrace& source, TimeRange range, const std::string& path,
                                   const Progress& progress) {
  NewTrace out(path, {source.path()});
  std::vector<std::size_t> in_range;
  std::size_t chunks = 0;
  for (std::size_t number = 0; number < source.recordings().size(); ++number) {
    const Recording& recording = source.recordings()[number];
    if (kept_from(recording) >= range.to || end_of(recording) < range.from) continue;
    in_range.push_back(number);
    for (const ChunkPlace& place : source.chunks(number)) chunks += place.header.first < range.to ? 1 : 0;
  }

  std::size_t done = 0;
  const auto advance = [&] {
    if (progress) progress(static_cast<double>(++done) / static_cast<double>(chunks));
  };
  std::vector<std::string> notes;
  for (const std::size_t number : in_range) {
    if (const auto note = RecordingCutter(source, number, range, advance).write(out)) notes.push_back(*note);
  }
  if (out.empty()) throw std::runtime_error(source.path() + " holds nothing of that range");
  out.finish();
  return notes;
}

}  // namespace tacho
