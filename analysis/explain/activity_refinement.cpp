#include "analysis/explain/activity_refinement.hpp"

#include <algorithm>

#include "analysis/summary/stall_rows.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostStalls = 3;

// Moves some of an activity's time to a new activity of another kind, which is returned.
Activity split_off(Activity& activity, TimeKind kind, Nanos time) {
  Activity part = activity;
  part.kind = kind;
  part.time = time;
  activity.time -= time;
  for (Activity* each : {&activity, &part}) each->longest.time = std::min(each->longest.time, each->time);
  return part;
}

// Where nothing else divides a scope's time, count:cpu-time still tells how much of it ran.
void split_by_cpu_time(Breakdown& breakdown, std::vector<Activity>& added) {
  for (Activity& activity : breakdown.activities) {
    if (activity.kind != TimeKind::unknown) continue;
    double counted = 0;
    std::map<std::string_view, double> clocks;
    breakdown.each_evidence(activity.scope, [&](const TimelineLane& /*lane*/, const Evidence& evidence) {
      if (evidence.type == Evidence::Type::self_time) counted += evidence.amount;
      if (evidence.name == "cpu-time" || evidence.name == "task-clock") clocks[evidence.name] += evidence.amount;
    });
    if (clocks.empty()) continue;
    counted = std::min(counted, static_cast<double>(activity.time));
    const auto running = static_cast<Nanos>(std::min(clocks.begin()->second, counted));
    added.push_back(split_off(activity, TimeKind::running, running));
    added.push_back(
        split_off(activity, TimeKind::off_cpu, std::min(static_cast<Nanos>(counted) - running, activity.time)));
  }
}

// A thread that its cgroup's quota has stopped looks preempted. Each amount is taken from the nearest activities first.
void split_off_throttling(std::span<const Throttling> throttlings, Breakdown& breakdown, std::vector<Activity>& added) {
  std::vector<std::pair<Activity*, Nanos>> throttled;
  for (Activity& activity : breakdown.activities) {
    if (activity.kind == TimeKind::preempted) throttled.emplace_back(&activity, 0);
  }
  for (const Throttling& throttling : throttlings) {
    const auto touches = [&](const LanePart& part) {
      return part.actor.lane->recording == throttling.recording && part.range.from <= throttling.range.to &&
             throttling.range.from <= part.range.to;
    };
    if (std::ranges::none_of(breakdown.parts, touches)) continue;
    std::ranges::stable_sort(throttled, {}, [&](const auto& entry) {
      const Activity& activity = *entry.first;
      const Nanos distance =
          std::max({activity.range.from - throttling.range.to, throttling.range.from - activity.range.to, Nanos{0}});
      return std::pair(distance, entry.second - activity.time);
    });
    for (Nanos left = throttling.amount; auto& [activity, time] : throttled) {
      const Nanos taken = std::min(left, activity->time - time);
      time += taken;
      left -= taken;
    }
  }
  for (const auto& [activity, time] : throttled)
    added.emplace_back(split_off(*activity, TimeKind::throttled, time)).estimated = true;
}

// Those of a lane's stalls that `accepts`, cut down to the range and added up by wait, largest first.
std::vector<StallGroup> stalls_in(const TimelineLane& lane, TimeRange range,
                                  const std::function<bool(const Stall&)>& accepts) {
  StallRows rows;
  for (const Stall& stall : lane.stalls) {
    if (stall.to <= range.from || stall.from >= range.to || !accepts(stall)) continue;
    Stall part = stall;
    part.from = std::max(stall.from, range.from);
    part.to = std::min(stall.to, range.to);
    rows.add(part);
  }
  std::vector<StallGroup> found;
  for (const auto& [key, row] : rows.rows()) found.push_back({{row.longest}, row.count, row.total});
  std::ranges::stable_sort(found, std::greater(), &StallGroup::time);
  found.resize(std::min(found.size(), kMostStalls));
  return found;
}

void add_stalls(Breakdown& breakdown) {
  const bool is_one_thread = breakdown.parts.size() == 1;
  for (Activity& activity : breakdown.activities) {
    if ((activity.kind != TimeKind::blocked && activity.kind != TimeKind::unknown) ||
        activity.longest.actor.lane == nullptr)
      continue;
    // Between the turns of a span or a fiber, its thread works for others.
    activity.stalls = stalls_in(*activity.longest.actor.lane, is_one_thread ? activity.range : activity.longest.range,
                                [&](const Stall& stall) { return stall.scope == activity.scope; });
    std::erase_if(activity.stalls, [&](const StallGroup& stall) { return stall.time < activity.longest.time / 10; });

    // An estimated stall may include time in which the thread ran, or waited for a CPU.
    for (StallGroup& stall : activity.stalls) stall.time = std::min(stall.time, activity.time);

    // A thread that hangs or records nothing does not read its totals, so without switches only its stall tells.
    const bool is_all_stall =
        !activity.stalls.empty() && activity.stalls.front().time >= activity.time - activity.time / 10;
    if (activity.kind == TimeKind::unknown && is_all_stall &&
        breakdown.time_of(activity.scope, TimeKind::blocked) == 0) {
      activity.kind = TimeKind::blocked;
      activity.estimated = true;
    }
  }
  if (!breakdown.activities.empty() || !is_one_thread) return;
  const LanePart& part = breakdown.parts.front();
  for (StallGroup& stall : stalls_in(*part.actor.lane, part.range, [](const Stall& any) { return !any.scope; })) {
    const TimeRange range{stall.longest.from, stall.longest.to};
    breakdown.activities.push_back({.scope = {},
                                    .kind = TimeKind::blocked,
                                    .time = stall.time,
                                    .estimated = true,
                                    .range = range,
                                    .longest = {range, stall.longest.duration(), part.actor},
                                    .stalls = {stall}});
  }
}

}  // namespace

void refine_activities(const WindowTimeline& timeline, Breakdown& breakdown) {
  std::vector<Activity> added;
  split_by_cpu_time(breakdown, added);
  split_off_throttling(timeline.throttlings, breakdown, added);
  breakdown.activities.insert(breakdown.activities.end(), added.begin(), added.end());
  std::erase_if(breakdown.activities, [](const Activity& activity) { return activity.time <= 0; });
  add_stalls(breakdown);
}

}  // namespace tacho
