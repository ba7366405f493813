// What the tracks of a trace add up to, and which side its frames were bound by.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/frames.hpp"
#include "analysis/summary/frame_bounds.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

struct TrackRow {
  const Recording* recording = nullptr;
  std::string name;
  std::uint64_t spans = 0;
  TimeRange active = {kNever, 0};  // from its first span's begin to its last one's end, within the range
  Nanos busy = 0;
  bool is_partial = false;                            // `busy` may be too small
  std::map<std::string, std::uint64_t> dropped = {};  // by the reason, as docs/format.md spells it
  std::optional<Nanos> clock_error = {};              // the largest
  bool is_estimated = false;                          // its clock was not always calibrated
};

// A frame whose idle time was partly a wait for the GPU.
struct HeldFrame {
  const Recording* recording;
  NameId name;
  Nanos begin;
  Nanos duration;
  Nanos held;
};

struct TrackFigures {
  std::vector<TrackRow> rows;            // by recording and name
  std::map<NameId, FrameBounds> bounds;  // by the row of frames; none without a track
  std::vector<HeldFrame> held_frames;
  std::optional<Nanos> lateness;  // the longest time from a span's begin to its event; absent without spans
};

// Spans come later than the frames that they belong to, so frames are held back and judged in batches.
class TrackGatherer {
 public:
  TrackGatherer(const Trace& trace, const GroupRanges& ranges) : trace_(trace), ranges_(ranges) {}

  static bool needs(const Event& event) {
    return event.type >= EventType::span && event.type <= EventType::queue_clock;
  }
  void add(const Event& event);
  // For a finished frame in the range.
  void add(const Frame& frame, NameId row);

  // After the last event of each group of recordings.
  void end_group();
  TrackFigures finish() { return std::move(figures_); }

 private:
  struct TrackState {
    TrackRow row;
    BusyTimes times;
    Nanos clock_error = 0;  // the latest
  };
  struct WaitingFrame {
    NameId row;
    FrameTimes times;
  };
  struct ProcessState {
    const Recording* recording = nullptr;
    std::map<std::string, TrackState, std::less<>> tracks;
    std::deque<WaitingFrame> frames;
    std::map<NameId, FrameJudge> judges;
    std::deque<Nanos> drops;
    Nanos last_submission = 0;
    Nanos last_end = 0;  // of any span
  };

  ProcessState& process_of(const Recording& recording);
  TrackState& track_of(const Event& event, std::string_view name);
  void add_span(const Event& event);
  [[nodiscard]] std::vector<Nanos> held_times() const;
  void make_room();
  void judge_until(ProcessState& process, Nanos time);
  void forget_until(ProcessState& process, Nanos time);

  const Trace& trace_;
  const GroupRanges& ranges_;
  TimeRange range_;  // in the present group
  std::map<std::uint32_t, ProcessState> processes_;
  std::size_t held_ = 0;  // spans, frames and their gaps
  TrackFigures figures_;
};

}  // namespace tacho
