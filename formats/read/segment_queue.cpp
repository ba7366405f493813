#include "formats/read/segment_queue.hpp"

#include <algorithm>

namespace tacho {
namespace {

constexpr std::size_t kMaxLoadedBytes = 512 << 20;

// A cursor's share of its chunk's columns, and the cursor itself.
std::size_t footprint_of(const Cursor& cursor) {
  return cursor.chunk->directory.plain_size() / cursor.chunk->segments.size() + sizeof cursor;
}

}  // namespace

void SegmentQueue::begin_group(std::size_t group) {
  group_ = group;
  while (loader_.peek() != nullptr && loader_.peek()->order < trace_.groups()[group].first_chunk) loader_.take();
  heap_.clear();
  current_.reset();
  streams_.clear();
  mentions_.clear();
  others_from_ = 0;
  loaded_bytes_ = 0;
  given_up_ = false;
  for (const Recording& recording : trace_.recordings_of(group)) {
    const std::uint32_t number = recording.number;
    const auto add_final = [&](Cursor::Phase phase, Nanos time) {
      push(std::make_unique<Cursor>(Cursor{phase, time, ~0ULL, number}));
    };
    if (recording.crash) {
      add_final(Cursor::Phase::crash, recording.crash->time);
      mentions_from(number, recording.crash->tid, 0).push_back(recording.crash->time);
    }
    add_final(Cursor::Phase::lost,
              std::max({recording.start, recording.end.value_or(0), recording.last_event.value_or(0)}));
  }
}

void SegmentQueue::add(PlannedChunk chunk) {
  others_from_ = std::min(others_from_, chunk.time);
  loader_.add(std::move(chunk));
}

Nanos SegmentQueue::first_unloaded() const {
  const PlannedChunk* next = loader_.peek();
  return next != nullptr && next->place->recording < trace_.groups()[group_].after_recordings ? next->time : kNever;
}

void SegmentQueue::push(std::unique_ptr<Cursor> cursor) {
  const Nanos time = cursor->time;
  heap_.push_back({time, std::move(cursor)});
  std::push_heap(heap_.begin(), heap_.end(), std::greater());
}

Cursor* SegmentQueue::pick_earliest() {
  const auto first_in_heap = [this] { return heap_.empty() ? kNever : heap_.front().time; };
  while (!given_up_) {
    if (current_) push(std::move(current_));
    while (first_unloaded() <= std::min(first_in_heap(), kNever - 1) && !given_up_) load();
    if (heap_.empty() || given_up_) break;
    std::pop_heap(heap_.begin(), heap_.end(), std::greater());
    current_ = std::move(heap_.back().cursor);
    heap_.pop_back();
    if (current_->phase == Cursor::Phase::waiting) {
      activate();
    } else if (current_->phase == Cursor::Phase::events && current_->position.done()) {
      retire();
    } else {
      others_from_ = std::min(first_in_heap(), first_unloaded());
      return current_.get();
    }
  }
  return nullptr;
}

void SegmentQueue::load() {
  const std::shared_ptr<const DecodedChunk> chunk = loader_.take();
  if (!chunk) return;
  const PlannedChunk& planned = loader_.last_taken();
  const std::uint32_t recording = planned.place->recording;
  note_mentions(recording, chunk->mentions, std::min(planned.time, others_from_));
  for (const DecodedSegment& decoded : chunk->segments) {
    const auto position = static_cast<std::size_t>(decoded.segment - chunk->directory.segments.data());
    const auto resumption = planned.resumptions.find(position);
    auto cursor = std::make_unique<Cursor>(Cursor{Cursor::Phase::waiting, decoded.segment->start,
                                                  planned.order * kMaxListed + position, recording, chunk, &decoded,
                                                  decoded.segment, planned.place});
    if (position < planned.live_segments.size()) {
      cursor->first_new_event = planned.live_segments[position].first_new_event;
      cursor->time = planned.live_segments[position].start;
    }
    if (resumption != planned.resumptions.end()) {
      cursor->resumption = resumption->second;
      cursor->time = resumption->second.time;
    }
    loaded_bytes_ += footprint_of(*cursor);
    push(std::move(cursor));
  }
  if (loaded_bytes_ > kMaxLoadedBytes) give_up("512 MiB of chunks that overlap in time");
}

void SegmentQueue::note_mentions(std::uint32_t recording, std::span<const DecodedChunk::Mention> mentions, Nanos now) {
  while (!mentions.empty()) {
    const std::uint32_t tid = mentions.front().tid;
    Times& times = mentions_from(recording, tid, now);
    const auto known = std::ssize(times);
    for (; !mentions.empty() && mentions.front().tid == tid; mentions = mentions.subspan(1))
      times.push_back(mentions.front().time);
    std::reverse(times.begin() + known, times.end());
    std::inplace_merge(times.begin(), times.begin() + known, times.end(), std::greater());
  }
}

void SegmentQueue::activate() {
  Cursor& cursor = *current_;
  const Segment& segment = *cursor.segment;
  if (!segment.of_collector()) {
    StreamQueue& stream = streams_[{cursor.recording, segment.stream}];
    if (streams_.size() > 2 * kMaxLiveThreads) give_up("1,000,000 live threads");
    if (stream.active != nullptr && stream.active != &cursor) return stream.waiting.push_back(std::move(current_));
    stream.active = &cursor;
    stream.finished.stream = segment.stream;
    cursor.stream = &stream;
  }
  // A thread's time never falls, though the next chunk's anchors may put its next event a little earlier.
  cursor.position = SegmentCursor(*cursor.decoded, cursor.stream != nullptr ? cursor.stream->last_time : 0);
  while (!cursor.position.done() && cursor.position.index() < cursor.first_new_event) cursor.position.advance();
  // After skipped segments, the thread's scopes are brought up to date by the start of this one.
  const bool restores_scopes = cursor.time < segment.start || (cursor.resumption && !cursor.resumption->is_loss);
  if (!restores_scopes && !cursor.position.done()) cursor.time = cursor.position.time();
  cursor.phase = segment.of_collector() || cursor.first_new_event > 0 ? Cursor::Phase::events : Cursor::Phase::binding;
}

void SegmentQueue::retire() {
  const std::unique_ptr<Cursor> cursor = std::move(current_);
  if (cursor->chunk) loaded_bytes_ -= footprint_of(*cursor);
  StreamQueue* stream = cursor->stream;
  if (stream == nullptr) return;
  stream->active = nullptr;
  stream->last_time = cursor->position.time();
  stream->finished.index = cursor->position.index();
  if (!stream->waiting.empty()) {
    stream->active = stream->waiting.front().get();
    push(std::move(stream->waiting.front()));
    stream->waiting.pop_front();
  } else if (stream->thread == nullptr && !stream->started) {
    streams_.erase({cursor->recording, cursor->segment->stream});
  }
}

SegmentQueue::Times& SegmentQueue::mentions_from(std::uint32_t recording, std::uint32_t tid, Nanos now) {
  Times& times = mentions_[std::uint64_t{recording} << 32 | tid];
  while (!times.empty() && times.back() < now) times.pop_back();
  return times;
}

Nanos SegmentQueue::next_mention(std::uint32_t recording, std::uint32_t tid, Nanos now) {
  Nanos first = first_unloaded();
  for (const std::uint32_t mentioned : {tid, 0U}) {
    const Times& times = mentions_from(recording, mentioned, now);
    if (!times.empty()) first = std::min(first, times.back());
  }
  return first;
}

void SegmentQueue::give_up(const std::string& limit) {
  if (!std::exchange(given_up_, true))
    trace_.recordings_of(group_).front().files.front()->damage.add("reading stopped at the limit of " + limit);
  others_from_ = std::numeric_limits<Nanos>::min();
}

}  // namespace tacho
