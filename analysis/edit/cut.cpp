// A cut finds what is in force at the start of its range (cut_start.hpp), copies the events behind that (carry.hpp),
// and then copies the range. Only the chunks at the range's edges are encoded again.
#include "analysis/edit/cut.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <unordered_set>

#include "analysis/edit/carry.hpp"
#include "analysis/edit/description.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

// Counts the events that were certainly lost after `to`. A stream reports a loss with its next event that is not a
// scope's end, so the first such event after `to` may still report a loss in the range.
std::uint64_t lost_after(Trace& trace, ChunkList chunks, Nanos to) {
  while (!chunks.empty() && !trace.outlines()[chunks.back()].has_losses) chunks.pop_back();
  std::erase_if(chunks, [&](std::size_t number) { return trace.chunks()[number].header.last < to; });
  std::unordered_set<std::uint64_t> past;  // the streams that have had that first event
  std::erase_if(chunks, [&](std::size_t number) {
    bool is_needed = trace.outlines()[number].has_losses;
    for (const ChunkOutline::SegmentOutline& segment : trace.outlines()[number].segments) {
      is_needed |= segment.events > 0 && !past.contains(segment.stream);
      if (segment.start >= to && segment.lists_all && segment.events > segment.open.size()) past.insert(segment.stream);
    }
    return !is_needed;
  });

  std::uint64_t lost = 0;
  past.clear();
  visit_chunks(trace, chunks, [&](const ChunkPlace&, const DecodedChunk& chunk) {
    for (const DecodedSegment& decoded : chunk.segments) {
      bool is_past = past.contains(decoded.segment->stream);
      for (StoredEvents events(chunk, decoded); !events.done(); events.advance()) {
        if (is_past && events.is(EventType::lost)) lost += events.read().number(Field::count);
        is_past |= events.site() != nullptr && events.time() >= to;
      }
      if (is_past) past.insert(decoded.segment->stream);
    }
  });
  return lost;
}

Recording describe_cut(const Recording& whole, TimeRange range, std::uint64_t lost_outside) {
  Recording cut = standalone(whole);
  cut.uncut_start = cut.uncut_start.value_or(cut.start);
  cut.lost -= std::min(cut.lost, lost_outside);
  set_start(cut, std::max(cut.start, range.from));
  if (cut.crash && !range.holds(cut.crash->time)) cut.crash.reset();
  if (range.to <= end_of(whole)) cut.end = range.to;
  if (range.to <= end_of(whole) && !cut.crash) {
    cut.ending = EndingKind::snapshot;
    cut.ending_detail = "cut";
  }
  return cut;
}

bool claims_switches_after(const DecodedChunk& chunk, const DecodedSegment& decoded, Nanos to) {
  for (StoredEvents events(chunk, decoded); decoded.segment->of_collector() && !events.done(); events.advance()) {
    if (events.is(EventType::switches_known) && events.read().number(Field::until) > static_cast<std::uint64_t>(to))
      return true;
  }
  return false;
}

// A chunk's anchors may put a thread's next event a little before its last one. Where a stream's part of the range
// begins is therefore decided by `first_indices` if possible, and a stream that has passed the end stays there.
void copy_range(Trace& trace, ChunkList chunks, TimeRange range,
                const std::unordered_map<std::uint64_t, std::uint64_t>& first_indices, RecordingWriter& writer) {
  std::erase_if(chunks, [&](std::size_t number) {
    return trace.chunks()[number].header.first >= range.to || trace.chunks()[number].header.last < range.from;
  });
  const auto part_of = [&](const Segment& segment) {
    const auto first = first_indices.find(segment.stream);
    return first == first_indices.end() ? SegmentPart{0, range.from, range}
                                        : SegmentPart{first->second, range.from, {0, range.to}};
  };
  std::unordered_set<std::uint64_t> past_end;
  const auto is_whole = [&](const Segment& segment) {
    return range.holds(segment.start) && segment.first_index >= part_of(segment).first_index &&
           !past_end.contains(segment.stream);
  };
  const auto copy_parts = [&](const DecodedChunk& chunk) {
    for (const DecodedSegment& decoded : chunk.segments) {
      const Segment& segment = *decoded.segment;
      if (segment.events == 0 ? !is_whole(segment) : past_end.contains(segment.stream)) continue;
      if (writer.copy_part(chunk, decoded, part_of(segment)) && !segment.of_collector())
        past_end.insert(segment.stream);
    }
    writer.flush();
  };
  const auto copy = [&](const ChunkPlace& place, const DecodedChunk& chunk) {
    const auto claims_too_much = [&](const DecodedSegment& any) { return claims_switches_after(chunk, any, range.to); };
    const bool is_inside = !trace.vocabulary().redaction() && place.header.first >= range.from &&
                           place.header.last < range.to && std::ranges::all_of(chunk.directory.segments, is_whole) &&
                           std::ranges::none_of(chunk.segments, claims_too_much);
    is_inside ? writer.copy_chunk(place) : visit_whole_chunk(trace, place, copy_parts);
  };
  visit_chunks(trace, chunks, copy, DecodedStreams::collectors);
}

}  // namespace

std::vector<std::string> cut_trace(Trace& trace, const GroupRanges& ranges, const std::string& path) {
  NewTrace out(path, trace);
  // What an earlier cut has carried is carried again, and is never part of the range.
  std::vector<Nanos> times;
  for (const Recording& each : trace.recordings())
    times.push_back(std::max(ranges[each.group].from, each.uncut_start ? each.start : 0));
  const auto is_early = [&](const ChunkPlace& place) { return place.header.first < times[place.recording]; };
  const double search_share =
      static_cast<double>(std::ranges::count_if(trace.chunks(), is_early)) / (trace.chunks().size() + 1.0);
  trace.set_progress_part(0, search_share);
  std::vector<CutStart> starts = find_cut_starts(trace, times);

  std::vector<std::string> notes;
  const std::vector<ChunkList> chunks = chunks_by_recording(trace);
  for (const Recording& whole : trace.recordings()) {
    const TimeRange range = ranges[whole.group];
    if (kept_from(whole) >= range.to || end_of(whole) < range.from) continue;
    const auto progress_at = [&](double done) { return search_share + (1 - search_share) * done / times.size(); };
    trace.set_progress_part(progress_at(whole.number), progress_at(whole.number));
    CutStart& start = starts[whole.number];
    const TimeRange own_range{start.time, range.to};
    const std::uint64_t lost_outside = start.lost_before + lost_after(trace, chunks[whole.number], range.to);
    const std::uint64_t left_out = start.links_left_out;
    RecordingWriter writer(out, describe_cut(whole, own_range, lost_outside));
    const auto first_indices = write_carried(trace, chunks[whole.number], std::move(start), range.to, writer);
    trace.set_progress_part(progress_at(whole.number), progress_at(whole.number + 1));
    copy_range(trace, chunks[whole.number], own_range, first_indices, writer);

    Recording cut = describe_cut(whole, own_range, lost_outside);  // with the damage that has been found since
    if (left_out > 0) {
      cut.notes.push_back(notes.emplace_back(
          fmt::format("The cut leaves out the async spans, flows and locks that were open at an earlier pause or loss "
                      "of events, because they may have ended in it ({}).",
                      show_count(left_out))));
    }
    writer.finish(cut);
  }
  if (out.empty()) throw std::runtime_error(trace.index().files.front()->path + " holds nothing of that range");
  out.finish();
  return notes;
}

}  // namespace tacho
