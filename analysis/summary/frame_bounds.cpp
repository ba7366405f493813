#include "analysis/summary/frame_bounds.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/model/tolerances.hpp"
#include "analysis/summary/ranks.hpp"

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
  const std::span filled(values.begin(), std::ranges::transform(frames, values.begin(), figure).out);
  return nth_least(filled, filled.size() / 2);
}

Nanos middle_of(std::vector<Nanos> values) { return nth_least(values, values.size() / 2); }

// The median distance from the median.
Nanos scatter_of(std::vector<Nanos> values) {
  const Nanos median = middle_of(values);
  for (Nanos& value : values) value = std::abs(value - median);
  return middle_of(std::move(values));
}

// The period to which a sleep holds these frames, or 0. A limiter sleeps for whatever the work leaves over, so the
// frames are much steadier than their work. And frames that keep to a clock do not stray from it: the time that several
// take scatters no more than that of one, where it would otherwise grow with the root of their number.
Nanos period_of_sleeps(std::span<const FrameTimes* const> frames) {
  constexpr std::size_t kSeveral = 16;
  if (frames.size() < kSeveral / 2) return 0;
  std::vector<Nanos> durations;
  std::vector<Nanos> work;
  std::vector<Nanos> several;
  for (std::size_t at = 0; at < frames.size(); ++at) {
    durations.push_back(frames[at]->duration());
    work.push_back(frames[at]->duration() - frames[at]->asleep);
    if (at >= kSeveral) several.push_back(frames[at]->range.to - frames[at - kSeveral]->range.to);
  }
  const Nanos period = middle_of(durations);
  const Nanos scatter = scatter_of(durations);
  const bool is_evened_out = scatter < share_of(scatter_of(work), tolerance::kLimiterScatter);
  const bool keeps_to_clock = several.size() >= 2 * kSeveral &&
                              scatter < share_of(period, tolerance::kClockedScatter) &&
                              scatter_of(several) / 2 < scatter;
  return is_evened_out || keeps_to_clock ? period : 0;
}

}  // namespace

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

void FrameJudge::add(std::span<const FrameTimes* const> frames, std::span<const TrackTimes> tracks, const Held& held) {
  constexpr std::size_t kBlock = 128;
  for (std::size_t first = 0; first < frames.size(); first += kBlock) {
    const std::size_t after = std::min(first + kBlock, frames.size());
    const Nanos period = period_of_sleeps(frames.first(after).last(std::min(after, kBlock)));
    for (const FrameTimes* frame : frames.subspan(first, after - first)) {
      if (const Nanos time = judge(*frame, tracks, period); time > 0) held(*frame, time);
    }
  }
}

Nanos FrameJudge::judge(const FrameTimes& frame, std::span<const TrackTimes> tracks, Nanos sleep_period) {
  TrackHold hold;
  for (const TrackTimes& track : tracks) {
    const TrackHold other = hold_of(frame, track);
    if (std::pair(other.waited, other.busy) > std::pair(hold.waited, hold.busy)) hold = other;
  }
  const Nanos duration = frame.duration();
  const Nanos least_wait = std::max<Nanos>(share_of(duration, tolerance::kPacingShare), 1);
  const Nanos other_sleep = std::max<Nanos>(frame.asleep - hold.waited, 0);
  Nanos paced = frame.idle - hold.waited_in_idle;
  const bool is_unmarked = frame.idle == 0 && other_sleep >= least_wait && sleep_period > 0;
  if (is_unmarked) paced = std::min(other_sleep, sleep_period + hold.busy);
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
  if (frame.lacks_spans) {
    ++bounds_.unknown;
  } else if (paced >= least_wait && !has_missed) {
    paced_.push_back(parts);
    if (paced_.size() > kRecentFrames) paced_.pop_front();
    ++bounds_.pacing;
    bounds_.pacing_unmarked += is_unmarked ? 1 : 0;
  } else {
    ++bounds_.cpu;
    bounds_.cpu_blocked += 2 * (other_sleep - paced) > duration ? 1 : 0;
  }
  return 0;
}

}  // namespace tacho
