#include "analysis/summary/tracks.hpp"

#include <algorithm>

#include "analysis/model/async_spans.hpp"
#include "analysis/model/tolerances.hpp"
#include "analysis/summary/ranks.hpp"

namespace tacho {
namespace {

// When this many spans, gaps and frames are held, the older half is judged and forgotten. A frame counts as several.
constexpr std::size_t kMostTrackItems = 512 << 10;
constexpr std::size_t kItemsOfFrame = 4;

constexpr std::size_t kMostJudgedTracks = 64;
constexpr std::size_t kMostHeldFrames = 1 << 20;
constexpr std::size_t kMostDropReasons = 8;

}  // namespace

TrackGatherer::ProcessState& TrackGatherer::process_of(const Recording& recording) {
  ProcessState& process = processes_[recording.number];
  process.recording = &recording;
  range_ = ranges_[recording.group];
  return process;
}

TrackGatherer::TrackState& TrackGatherer::track_of(const Event& event, std::string_view name) {
  auto& tracks = process_of(*event.recording).tracks;
  const auto found = tracks.find(name);
  if (found != tracks.end()) return found->second;
  return tracks.emplace(name, TrackState{{event.recording, std::string(name)}, {}}).first->second;
}

void TrackGatherer::add_span(const Event& event) {
  const std::optional<TimeRange> span = given_times(event);
  if (!span) return;
  figures_.lateness = std::max(figures_.lateness.value_or(0), event.time - span->from);
  TrackState& track = track_of(event, event.args.front().bytes);
  track.row.spans += range_.holds(span->from) ? 1 : 0;
  if (span->to >= range_.from && span->from < range_.to) {
    TimeRange& active = track.row.active;
    active = {std::min(active.from, std::max(span->from, range_.from)),
              std::max(active.to, std::min(span->to, range_.to))};
  }
  if (event.site->is_idle) return;
  ProcessState& process = process_of(*event.recording);
  process.last_end = std::max(process.last_end, span->to);
  track.times.add(*span);
  ++held_;
}

void TrackGatherer::add(const Event& event) {
  if (event.thread == nullptr) return;
  if (event.type == EventType::span) {
    add_span(event);
  } else if (event.type == EventType::queue_submit) {
    process_of(*event.recording).last_submission = event.time;
  } else if (event.type == EventType::queue_clock) {
    TrackState& track = track_of(event, trace_.name(event.name));
    track.clock_error = event.amount(Field::error_ns);
    track.row.clock_error = std::max(track.row.clock_error.value_or(0), track.clock_error);
    track.row.is_estimated |= event.bits(Field::estimated) != 0;
  } else if (range_.holds(event.time)) {
    auto& dropped = track_of(event, trace_.name(event.name)).row.dropped;
    const std::string reason(event.text(Field::reason));
    ++dropped[dropped.size() < kMostDropReasons || dropped.contains(reason) ? reason : ""];
    process_of(*event.recording).drops.push_back(event.time);
    ++held_;
  }
  if (held_ >= kMostTrackItems) make_room();
}

void TrackGatherer::add(const Frame& frame, NameId row) {
  const FrameTimes times{{frame.begin, frame.begin + frame.duration},
                         frame.off.idle,
                         frame.off.blocked + frame.off.unsplit,
                         frame.off.preempted,
                         frame.gaps};
  process_of(*frame.origin.recording).frames.push_back({row, times});
  held_ += kItemsOfFrame + frame.gaps.size();
  if (held_ >= kMostTrackItems) make_room();
}

std::vector<Nanos> TrackGatherer::held_times() const {
  std::vector<Nanos> times;
  for (const auto& [number, process] : processes_) {
    for (const auto& [name, track] : process.tracks)
      times.insert(times.end(), track.times.ends().begin(), track.times.ends().end());
    for (const WaitingFrame& frame : process.frames)
      times.insert(times.end(), kItemsOfFrame + frame.times.gaps.size(), frame.times.range.to);
    times.insert(times.end(), process.drops.begin(), process.drops.end());
  }
  return times;
}

// The spans of the first frame that is not judged are kept for it, unless they alone would fill the room.
void TrackGatherer::make_room() {
  std::vector<Nanos> times = held_times();
  const Nanos least = nth_least(times, times.size() / 4);
  const Nanos middle = nth_least(times, times.size() / 2);
  for (auto& [number, process] : processes_) {
    judge_until(process, middle);
    const Nanos needed = process.frames.empty() ? middle : process.frames.front().times.range.from;
    forget_until(process, std::clamp(needed, least, middle));
  }
  held_ = std::min(held_times().size(), kMostTrackItems / 4 * 3);
}

void TrackGatherer::judge_until(ProcessState& process, Nanos time) {
  std::vector<TrackTimes> tracks;
  for (auto& [name, track] : process.tracks) {
    track.times.settle();
    if (tracks.size() < kMostJudgedTracks) tracks.push_back({&track.times, track.clock_error});
  }
  std::map<NameId, std::vector<const FrameTimes*>> by_row;
  auto next = process.frames.begin();
  for (; next != process.frames.end() && next->times.range.to <= time; ++next) {
    FrameTimes& frame = next->times;
    // A drop is recorded as late as its span would have been.
    const auto drop = std::ranges::lower_bound(process.drops, frame.range.from);
    const bool has_drop =
        drop != process.drops.end() && (*drop - frame.range.to) / tolerance::kFramesInFlight < frame.duration();
    frame.lacks_spans = has_drop || (frame.range.to > process.last_end && process.last_submission > process.last_end);
    by_row[next->row].push_back(&frame);
  }
  for (const auto& [row, frames] : by_row) {
    process.judges[row].add(frames, tracks, [&, name = row](const FrameTimes& frame, Nanos held) {
      if (figures_.held_frames.size() < kMostHeldFrames)
        figures_.held_frames.push_back({process.recording, name, frame.range.from, frame.duration(), held});
    });
  }
  process.frames.erase(process.frames.begin(), next);
}

void TrackGatherer::forget_until(ProcessState& process, Nanos time) {
  for (auto& [name, track] : process.tracks) track.times.forget_before(time, range_);
  process.drops.erase(process.drops.begin(), std::ranges::upper_bound(process.drops, time));
}

void TrackGatherer::end_group() {
  for (auto& [number, process] : processes_) {
    if (process.tracks.empty()) continue;
    judge_until(process, kNever);
    forget_until(process, kNever);
    for (auto& [name, track] : process.tracks) {
      track.row.busy = track.times.total();
      track.row.is_partial = track.times.is_partial();
      if (track.row.active.from <= track.row.active.to || !track.row.dropped.empty())
        figures_.rows.push_back(std::move(track.row));
    }
    for (const auto& [row, judge] : process.judges) {
      FrameBounds& sum = figures_.bounds[row];
      for (const auto count : {&FrameBounds::cpu, &FrameBounds::gpu, &FrameBounds::pacing, &FrameBounds::unknown,
                               &FrameBounds::cpu_blocked, &FrameBounds::pacing_unmarked})
        sum.*count += judge.bounds().*count;
    }
  }
  processes_.clear();
  held_ = 0;
}

}  // namespace tacho
