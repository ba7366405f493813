#include "analysis/explain/track_work.hpp"

#include <algorithm>

#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

// The slices that overlap the range, and those that kept the track busy until it began.
std::span<const TimeSlice> backlog_of(const TimelineLane& track, TimeRange range, Nanos usual_duration) {
  const std::span<const TimeSlice> slices =
      track.slices_in({range.from - tolerance::kFramesInFlight * usual_duration, range.to - 1});
  const Nanos pause = share_of(usual_duration, tolerance::kBacklogPauseShare);
  std::size_t first = slices.size();
  for (Nanos from = range.from; first > 0 && slices[first - 1].to >= from - pause; --first)
    from = std::min(from, slices[first - 1].from);
  return slices.subspan(first);
}

// The single span that took longest beyond what all those of its name usually take together.
std::optional<TrackWork> longest_overrun(const WindowTimeline& timeline, const TimelineLane& track, TimeRange range,
                                         UsualWork& usual) {
  std::vector<std::pair<const ScopeCall*, Nanos>> self_times;
  std::map<const ScopeCall*, std::size_t> indices;
  for (const TimeSlice& slice : backlog_of(track, range, usual.duration())) {
    if (slice.kind != TimeKind::gpu) continue;
    const auto [index, is_new] = indices.try_emplace(slice.call, self_times.size());
    if (is_new) self_times.emplace_back(slice.call, 0);
    self_times[index->second].second += slice.time_in({slice.from, range.to});
  }
  const ScopeCall* worst = nullptr;
  Nanos most = 0;
  Nanos all = 0;
  for (const auto& [call, time] : self_times) {
    const Nanos excess = usual.excess_of({call->name, TimeKind::gpu, time});
    if (call->end > range.from) all += excess;
    if (excess > most) std::tie(worst, most) = std::pair(call, excess);
  }
  if (worst == nullptr) return std::nullopt;
  const TimeRange own{worst->begin, std::min(worst->end, range.to)};
  for (Activity& activity : break_down(timeline, Actor{&track}, own).activities) {
    if (activity.scope == worst->name) return TrackWork{own, std::move(activity), std::max(most, all)};
  }
  return std::nullopt;
}

// The name whose spans together took longest beyond their usual time. A long range may hold the work of several frames,
// so that time is scaled by how much more the other names took. If there are none, the track must have run out of work.
std::optional<TrackWork> largest_share(const WindowTimeline& timeline, const TimelineLane& track, TimeRange range,
                                       UsualWork& usual) {
  std::vector<Activity> activities = break_down(timeline, Actor{&track}, range).activities;
  usual.put_unusual_first(activities);
  if (activities.empty()) return std::nullopt;
  Nanos others = 0;
  Nanos others_usually = 0;
  for (const Activity& other : std::span(activities).subspan(1)) {
    const Nanos usually = other.time - usual.excess_of(other);
    others += usually > 0 ? other.time : 0;
    others_usually += usually;
  }
  const Activity& work = activities.front();
  const Nanos usually = work.time - usual.excess_of(work);
  const Nanos pause = share_of(usual.duration(), tolerance::kBacklogPauseShare);
  if (others_usually == 0 && usually > 0 && 2 * track.time_of(TimeKind::gpu, {range.to, range.to + pause}) > pause)
    return std::nullopt;
  const double frames = static_cast<double>(others) / static_cast<double>(std::max<Nanos>(others_usually, 1));
  return TrackWork{
      range, work,
      work.time - share_of(std::min(usually, share_of(work.time, 1 / std::max(frames, 1.0))), std::max(frames, 1.0))};
}

}  // namespace

std::optional<TrackWork> unusual_work_on(const WindowTimeline& timeline, const TimelineLane& track, TimeRange range,
                                         UsualWork& usual) {
  std::optional<TrackWork> one = longest_overrun(timeline, track, range, usual);
  std::optional<TrackWork> many = largest_share(timeline, track, range, usual);
  if (!many || (one && one->excess >= many->excess)) return one;
  return many->excess > 0 ? many : std::nullopt;
}

}  // namespace tacho
