#include "analysis/live/live_pass.hpp"

#include <algorithm>

namespace tacho {

std::unique_ptr<Trace> trace_of(const Recording& recording, const std::vector<LiveChunk>& chunks) {
  ChunkIndex index{{std::make_shared<OpenedFile>()}, {recording}, {}, true};
  Recording& part = index.recordings.front();
  part.files = {index.files.front().get()};
  for (const LiveChunk& chunk : chunks) {
    const ChunkHeader& header = index.chunks.emplace_back(chunk.place).header;
    part.first_event = std::min(part.first_event.value_or(header.first), header.first);
    part.last_event = std::max(part.last_event.value_or(header.last), header.last);
    part.first_sequence = chunks.front().place.header.sequence;
  }
  return std::make_unique<Trace>([&](ThreadPool& /*pool*/, const Progress& /*progress*/) { return std::move(index); },
                                 OpenOptions{.threads = 1});
}

void LivePass::add(const LiveChunk& chunk) {
  std::vector<std::uint8_t> room;
  ChunkDirectory directory;
  if (!directory.read(chunk.place.payload(room))) return;
  PlannedChunk planned{&chunks_.emplace_back(chunk).place, 0, {{}, false}, added_++};
  for (const Segment& segment : directory.segments) {
    const auto [entry, is_new] = streams_.try_emplace(segment.stream, LiveSegment{segment.first_index, segment.start});
    LiveSegment& next = entry->second;
    const std::uint64_t after = segment.first_index + segment.events;
    next.start = std::max(next.start, segment.start);
    planned.live_segments.push_back(
        {next.first_new_event > segment.first_index ? next.first_new_event : 0, next.start});
    planned.request.skipped_segments.push_back(after <= next.first_new_event && !is_new);
    next.first_new_event = std::max(next.first_new_event, after);
  }
  walker_.add_chunk(std::move(planned));
}

void LivePass::advance(TimeRange range) {
  walker_.walk(*this, until_ = range.from);
  rows_ = {};
  walker_.walk(*this, until_ = range.to);
  slices_.push_back({range, std::move(rows_)});
  rows_ = {};
  // The reader may look at a chunk again until it has come to an event after the chunk's last.
  while (chunks_.size() > 1 && chunks_.front().place.header.last < range.from) chunks_.pop_front();
}

void LivePass::forget_before(Nanos time) {
  while (slices_.size() > 1 && slices_.front().range.to <= time) slices_.pop_front();
}

void LivePass::run(const Thread& /*thread*/, const PlainRun& run) {
  rows_.add(**run.chunk, run.nodes(), run.may_recurse, run.is_unknown);
}

// A scope that began before the first chunk has lost its start.
void LivePass::finished(const Thread& /*thread*/, const Scope& scope) {
  if (!scope.restored && !scope.is_work()) rows_[scope.name].add(scope);
}

void LivePass::loose(const LooseScope& scope) {
  if (scope.finished) rows_[scope.name].add(scope);
}

}  // namespace tacho
