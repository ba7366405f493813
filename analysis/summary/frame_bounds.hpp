// Decides which side each frame of a series waited for: the CPU, the GPU or its pacing. docs/gpu.md states the method.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "analysis/model/long_gaps.hpp"
#include "analysis/summary/busy_times.hpp"

namespace tacho {

struct FrameBounds {
  std::uint64_t cpu = 0;
  std::uint64_t gpu = 0;
  std::uint64_t pacing = 0;
  std::uint64_t unknown = 0;          // some of the GPU's work in them is not in the trace
  std::uint64_t cpu_blocked = 0;      // of `cpu`, those whose thread was mostly blocked
  std::uint64_t pacing_unmarked = 0;  // of `pacing`, those whose wait was in no idle scope
};

// What the judgement needs of a frame.
struct FrameTimes {
  TimeRange range;
  Nanos idle = 0;
  Nanos asleep = 0;  // blocked, or off the CPU for an unknown reason
  Nanos preempted = 0;
  std::vector<LongGap> gaps;
  bool lacks_spans = false;

  [[nodiscard]] Nanos duration() const { return range.to - range.from; }
};

struct TrackTimes {
  const BusyTimes* times;
  Nanos clock_error;
};

class FrameJudge {
 public:
  // Hears of each frame whose idle time was partly a wait for the GPU, and of that part.
  using Held = std::function<void(const FrameTimes& frame, Nanos time)>;

  // For the series' next frames, in order.
  void add(std::span<const FrameTimes* const> frames, std::span<const TrackTimes> tracks, const Held& held);

  [[nodiscard]] const FrameBounds& bounds() const { return bounds_; }

 private:
  struct Recent {
    Nanos duration;
    Nanos cpu;
    Nanos gpu;
  };

  Nanos judge(const FrameTimes& frame, std::span<const TrackTimes> tracks, Nanos sleep_period);
  [[nodiscard]] bool has_missed_pace(const Recent& frame) const;

  FrameBounds bounds_;
  std::deque<Recent> paced_;
};

}  // namespace tacho
