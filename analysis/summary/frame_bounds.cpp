#include "analysis/summary/frame_bounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

constexpr std::size_t kRecentFrames = 15;
constexpr std::size_t kFewestRecent = 3;

// How one track held up a frame.
struct TrackHold {
  Nanos busy = 0;
  bool is_saturated = false;
  Nanos waited = 0;
  Nanos waited_in_idle = 0;  // the part of `waited`
  Nanos busy_in_idle = 0;
};

// A gap is a wait for the track if it ends just after the track has run out of work. A track that never runs out is
// waited for at the end of any span, and whenever the thread sleeps.
TrackHold hold_of(const FrameTimes& frame, const TrackTimes& track) {
  const BusyTimes& times = *track.times;
  TrackHold hold{times.busy_in(frame.range)};
  if (hold.busy == 0 || !times.has_end_in(frame.range)) return {};
  hold.is_saturated = hold.busy >= share_of(frame.duration(), tolerance::kSaturatedShare);
  const bool has_no_pause = hold.busy >= share_of(frame.duration(), tolerance::kSaturatedShareForSpinner);
  for (const LongGap& gap : frame.gaps) {
    const Nanos busy = times.busy_in(gap.range);
    const Nanos error = std::min(track.clock_error, share_of(gap.length(), tolerance::kMostDelayShare));
    const bool sleeps = 2 * frame.asleep >= gap.length();
    const Nanos delay = wait_end_delay(gap.length(), sleeps) + std::min(frame.preempted, gap.length() / 4);
    const TimeRange near{gap.range.to - delay - error, gap.range.to + error};
    const bool waited = (sleeps ? hold.is_saturated : has_no_pause) ? times.has_end_in(near) : times.drains_in(near);
    hold.waited += waited ? busy : 0;
    hold.waited_in_idle += waited && gap.is_idle ? busy : 0;
    hold.busy_in_idle += gap.is_idle ? busy : 0;
  }
  if (hold.is_saturated) hold.waited = std::max({hold.waited, frame.idle, frame.asleep});
  return hold;
}

template <class Frames, class Figure>
Nanos recent_median(const Frames& frames, Figure figure) {
  std::array<Nanos, kRecentFrames> values{};
  const auto end = std::ranges::transform(frames, values.begin(), figure).out;
  const auto middle = values.begin() + (end - values.begin()) / 2;
  std::nth_element(values.begin(), middle, end);
  return *middle;
}

// The median distance from the median.
template <class Frames, class Member>
Nanos recent_scatter(const Frames& frames, Member member) {
  const Nanos median = recent_median(frames, [member](const auto& any) { return any.*member; });
  return recent_median(frames, [&](const auto& any) { return std::abs(any.*member - median); });
}

template <class Frames>
void remember(Frames& frames, const typename Frames::value_type& frame) {
  frames.push_back(frame);
  if (frames.size() > kRecentFrames) frames.pop_front();
}

}  // namespace

// A limiter or the display sleeps for whatever the work leaves over, so the frames are much steadier than their work.
bool FrameJudge::has_limiter() const {
  return recent_.size() > 2 * kFewestRecent &&
         recent_scatter(recent_, &Recent::duration) <
             share_of(recent_scatter(recent_, &Recent::cpu), tolerance::kLimiterScatter);
}

// A frame that has missed a vertical blank waits for the next, and is still bound by the work that made it late.
// It lasts a whole number of periods, and its work did not fit into one period less.
bool FrameJudge::has_missed_pace(const Recent& frame) const {
  if (paced_.size() < kFewestRecent) return false;
  const Nanos pace = recent_median(paced_, [](const Recent& any) { return any.duration; });
  const double periods = static_cast<double>(frame.duration) / static_cast<double>(std::max<Nanos>(pace, 1));
  if (periods < 1.5 || std::abs(periods - std::round(periods)) > tolerance::kPaceErrorShare) return false;
  const Nanos usual_work = recent_median(paced_, [](const Recent& any) { return any.cpu + any.gpu; });
  return frame.cpu + frame.gpu > std::max(frame.duration - share_of(pace, 1 + tolerance::kPacingShare),
                                          share_of(usual_work, 1 + tolerance::kPacingShare));
}

Nanos FrameJudge::add(const FrameTimes& frame, std::span<const TrackTimes> tracks, bool lacks_spans) {
  TrackHold hold;
  for (const TrackTimes& track : tracks) {
    const TrackHold other = hold_of(frame, track);
    if (std::pair(other.waited, other.busy) > std::pair(hold.waited, hold.busy)) hold = other;
  }
  const Nanos duration = frame.duration();
  const Nanos least_wait = std::max<Nanos>(share_of(duration, tolerance::kPacingShare), 1);
  const Nanos other_sleep = std::max<Nanos>(frame.asleep - hold.waited, 0);
  remember(recent_, {duration, duration - hold.waited - other_sleep, hold.busy});
  Nanos paced = frame.idle - hold.waited_in_idle;
  const bool is_unmarked = frame.idle == 0 && other_sleep >= least_wait && has_limiter();
  if (is_unmarked) paced = other_sleep;
  const Recent parts{duration, duration - hold.waited - paced, hold.busy};

  const bool has_missed = paced >= least_wait && has_missed_pace(parts);
  const bool is_gpu_bound = hold.is_saturated && hold.waited >= least_wait ? true
                            : paced >= least_wait                          ? has_missed && parts.gpu > parts.cpu
                                                                           : hold.waited > parts.cpu;
  if (is_gpu_bound) {
    ++bounds_.gpu;
    const Nanos usual = paced_.empty() ? 0 : recent_median(paced_, [](const Recent& any) { return any.gpu; });
    return std::clamp<Nanos>(hold.busy - usual, 0, hold.busy_in_idle);
  }
  if (lacks_spans) {
    ++bounds_.unknown;
  } else if (paced >= least_wait && !has_missed) {
    remember(paced_, parts);
    ++bounds_.pacing;
    bounds_.pacing_unmarked += is_unmarked ? 1 : 0;
  } else {
    ++bounds_.cpu;
    bounds_.cpu_blocked += 2 * (other_sleep - paced) > duration ? 1 : 0;
  }
  return 0;
}

}  // namespace tacho
