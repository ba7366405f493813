#include "formats/read/read_plan.hpp"

#include <algorithm>

#include "formats/read/scratch.hpp"

namespace tacho {
namespace {

// Whether an event of a thread's stream says nothing about the time after the thread's next event.
bool is_passing(EventType type) {
  using enum EventType;
  constexpr std::array kPassing = {begin,        end,        args,        instant, counter,      frame, span,
                                   queue_submit, queue_drop, queue_clock, reading, thread_usage, other};
  return std::ranges::find(kPassing, type) != kPassing.end();
}

ChunkOutline outline_of(const ChunkDirectory& directory) {
  ChunkOutline outline;
  for (const ChunkSite& site : directory.sites) {
    const bool of_collector = site.is_about_tid || site.type == EventType::switches_known;
    const bool is_allocation = site.type == EventType::alloc || site.type == EventType::free;
    outline.has_allocations |= is_allocation;
    outline.has_lasting_events |= !of_collector && !is_allocation && !is_passing(site.type);
    outline.has_late_arguments |= site.type == EventType::args || site.type == EventType::reading;
    outline.has_fibers |= site.type == EventType::fiber_enter || site.type == EventType::fiber_leave;
    outline.types.set(static_cast<std::size_t>(site.type));
    outline.has_losses |= site.type == EventType::lost;
  }
  for (const Segment& segment : directory.segments) {
    outline.segments.push_back({segment.stream,
                                segment.first_index,
                                segment.events,
                                segment.start,
                                segment.of_collector(),
                                (segment.flags & kCarriedSegment) != 0,
                                segment.open.size() == segment.depth,
                                {}});
    for (const ListedScope& scope : segment.open) outline.segments.back().open.push_back({scope.index, scope.begin});
  }
  return outline;
}

// One of a thread's segments, in the order of its stream.
struct StreamPiece {
  const ChunkOutline* outline;
  const ChunkOutline::SegmentOutline* segment;
  PlannedChunk* chunk;
  bool wanted = false;

  [[nodiscard]] std::size_t position() const { return static_cast<std::size_t>(segment - outline->segments.data()); }
};

// Marks the pieces that tell what was open when `pieces[at]` began.
void want_open_scopes(std::span<StreamPiece> pieces, std::size_t at, bool scope_arguments) {
  const ChunkOutline::SegmentOutline& segment = *pieces[at].segment;
  auto open = segment.open.rbegin();
  for (std::size_t earlier = at; earlier-- > 0 && (open != segment.open.rend() || !segment.lists_all);) {
    StreamPiece& piece = pieces[earlier];
    piece.wanted |= !segment.lists_all || (scope_arguments && piece.outline->has_late_arguments);
    for (; open != segment.open.rend() && open->index >= piece.segment->first_index; ++open) piece.wanted = true;
  }
}

void want_range(std::span<StreamPiece> pieces, TimeRange range, bool scope_arguments) {
  const auto count_before = [&](Nanos time) {
    const auto is_before = [time](const StreamPiece& piece) { return piece.segment->start < time; };
    return static_cast<std::size_t>(std::ranges::find_if_not(pieces, is_before) - pieces.begin());
  };
  // The thread's events just outside the range tell what it did at the range's edges.
  std::size_t first = count_before(range.from);
  while (first > 0 && pieces[--first].segment->events == 0) {
  }
  std::size_t after = count_before(range.to);
  while (after < pieces.size() && pieces[after++].segment->events == 0) {
  }
  for (std::size_t at = first; at < after; ++at) pieces[at].wanted = true;
  want_open_scopes(pieces, first, scope_arguments);
}

// Notes in their chunks which pieces are skipped, and which follow one that is skipped or missing.
void plan_stream(std::span<const StreamPiece> pieces) {
  std::uint64_t stored_until = 0;
  std::uint64_t read_until = 0;
  Nanos last_start = 0;
  bool has_loss = false;
  for (const StreamPiece& piece : pieces) {
    const ChunkOutline::SegmentOutline& segment = *piece.segment;
    has_loss |= segment.first_index > std::exchange(stored_until, segment.first_index + segment.events);
    if (!piece.wanted && !has_loss) continue;
    piece.chunk->request.skipped_segments[piece.position()] = false;
    if (segment.first_index > read_until) {
      const auto restored =
          std::ranges::find_if(segment.open, [&](const auto& open) { return open.index >= read_until; });
      const Nanos begin = restored == segment.open.end() ? segment.start : restored->begin;
      const Nanos time = std::min(std::max(begin, last_start), segment.start);
      piece.chunk->resumptions[piece.position()] = {read_until, time, has_loss};
      piece.chunk->time = std::min(piece.chunk->time, time);
    }
    read_until = stored_until;
    last_start = segment.start;
    has_loss = false;
  }
}

}  // namespace

std::vector<ChunkOutline> outline_chunks(const ChunkIndex& index, ThreadPool& pool) {
  std::vector<ChunkOutline> outlines(index.chunks.size());
  pool.for_each(outlines.size(), [&](std::size_t number) {
    Scratch<std::vector<std::uint8_t>> room;
    Scratch<ChunkDirectory> directory;
    if (directory->read(index.chunks[number].payload(*room))) outlines[number] = outline_of(*directory);
  });
  return outlines;
}

std::vector<PlannedChunk> plan_reading(const ChunkIndex& index, const RecordingGroup& group,
                                       std::span<const ChunkOutline> outlines, const ReadOptions& options) {
  const std::vector<TimeRange>& ranges = options.ranges;
  std::vector<PlannedChunk> plan;
  for (std::size_t number = group.first_chunk; number < group.after_chunks; ++number)
    plan.push_back({&index.chunks[number], index.chunks[number].header.first, {{}, options.scope_arguments}, number});

  std::map<std::pair<std::uint32_t, std::uint64_t>, std::vector<StreamPiece>> streams;
  for (PlannedChunk& chunk : outlines.empty() ? std::span<PlannedChunk>() : plan) {
    const ChunkOutline& outline = outlines[chunk.order];
    for (const ChunkOutline::SegmentOutline& segment : outline.segments) {
      chunk.request.skipped_segments.push_back(!segment.of_collector);
      if (!segment.of_collector)
        streams[{chunk.place->recording, segment.stream}].push_back({&outline, &segment, &chunk});
    }
  }

  Nanos until = ranges.empty() ? kNever : 0;
  for (const TimeRange& range : ranges) until = std::max(until, range.to);
  for (auto& [key, pieces] : streams) {
    // A segment does not list the scopes that a fiber has brought along.
    const bool runs_fibers =
        std::ranges::any_of(pieces, [](const StreamPiece& any) { return any.outline->has_fibers; });
    for (StreamPiece& piece : pieces) {
      const bool is_needed = runs_fibers || piece.outline->has_lasting_events || piece.segment->is_carried ||
                             (options.all_allocations && piece.outline->has_allocations) || &piece == pieces.data();
      piece.wanted = ranges.empty() || (is_needed && piece.segment->start < until);
    }
    for (const TimeRange& range : ranges) want_range(pieces, range, options.scope_arguments);
    plan_stream(pieces);
  }

  std::erase_if(plan, [](const PlannedChunk& chunk) {
    const std::vector<bool>& skipped = chunk.request.skipped_segments;
    return !skipped.empty() && std::ranges::find(skipped, false) == skipped.end();
  });
  std::ranges::stable_sort(plan, {}, &PlannedChunk::time);
  return plan;
}

}  // namespace tacho
