#include "analysis/explain/wait_inference.hpp"

#include <algorithm>

#include "analysis/explain/track_work.hpp"
#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

// The clocks of two threads' events differ by this much at most, once they are nanoseconds.
constexpr Nanos kClockSlack = 20;

bool is_asleep(TimeKind kind) { return kind == TimeKind::blocked || kind == TimeKind::off_cpu; }

const Stall* main_stall(const Activity& activity) {
  return !activity.stalls.empty() && 2 * activity.stalls.front().time >= activity.longest.time
             ? &activity.stalls.front().longest
             : nullptr;
}

// Whether its stall shows that no thread can have ended the wait: it was for a disk, or one long sleep.
bool waits_for_no_thread(const Activity& activity) {
  const Stall* stall = main_stall(activity);
  return stall != nullptr && (stall->object == "file" || stall->object == "page" ||
                              (stall->object == "sleep" && activity.stalls.front().count == 1));
}

// A thread that has no scopes is at rest when it sleeps, and any other when it is outside them.
bool is_rest(std::optional<NameId> scope, TimeKind kind, bool has_scopes) {
  return kind == TimeKind::idle || (!scope && kind != TimeKind::preempted && (has_scopes || kind != TimeKind::running));
}

// Calls `visit(end)` for each piece of the lane's work that has at least this length in the wait. A piece is a gap
// between two events, a scope, or all that the lane did between two rests. A queue need not rest, so there every span
// ends one.
template <class Visit>
void each_end_of_work(const TimelineLane& lane, TimeRange wait, Nanos length, const Visit& visit) {
  const TimeRange range{wait.from, wait.to + (wait.to - wait.from) / 8};
  const std::span<const TimeSlice> slices = lane.slices_in(range);
  const bool has_scopes = std::ranges::any_of(slices, [](const TimeSlice& any) { return any.scope.has_value(); });
  const auto offer = [&](Nanos begin, Nanos end) {
    if (end - std::max(begin, range.from) >= length) visit(end);
  };
  TimeRange busy{range.from, range.from};
  for (const TimeSlice& slice : slices) {
    if (is_rest(slice.scope, slice.kind, has_scopes)) {
      // The moment between two scopes is no rest, unless the wait ended in it.
      const bool ends_work =
          is_asleep(slice.kind) || slice.time > length / 20 || (busy.to <= wait.to && wait.to <= slice.to);
      if (!slice.gap || !ends_work) continue;
      offer(busy.from, busy.to);
      busy = {slice.to, slice.to};
      continue;
    }
    if (slice.time == 0 || (has_scopes && !slice.scope)) continue;
    if (slice.gap && slice.to == slice.gap->to && slice.scope) offer(slice.gap->from, slice.to);
    for (const ScopeCall* call = slice.call; call != nullptr && call->end - slice.to <= (range.to - range.from) / 64;
         call = call->parent) {
      if (call->begin <= call->end - length) {
        offer(call->begin, call->end);
        break;
      }
    }
    if (lane.is_track) offer(range.from, slice.to);
    busy.to = slice.to;
  }
  if (slices.empty() || slices.back().to < range.to) offer(busy.from, busy.to);
}

// A thread that waits for a CPU is waiting for work as well if it keeps giving the CPU up at once, as in a loop that
// yields, or if it also runs for much longer than usual, as in a loop that spins.
bool may_yield_or_spin(const Wait& wait, UsualWork& usual) {
  const TimelineLane& lane = *wait.activity.longest.actor.lane;
  const Nanos running = lane.time_of(TimeKind::running, wait.range);
  Nanos turns = 0;
  for (const TimeSlice& slice : lane.slices_in(wait.range))
    turns +=
        slice.kind == TimeKind::preempted && !slice.after_waking && slice.time_in(wait.range) > 0 ? slice.switches : 0;
  if (turns >= tolerance::kFewestYields && running < turns * tolerance::kYieldingTurn) return true;
  return running > share_of(wait.range.to - wait.range.from, tolerance::kLeastCauseShare) &&
         usual.excess_of({wait.activity.scope, TimeKind::running, running}) >
             share_of(running, tolerance::kSpinningShare);
}

// `end` is that of a span that ended with the wait, if one did. A sleep that every frame has is for the display or for
// another queue too, and so may end up to a frame after the work that delayed it.
std::optional<TrackWork> awaited_on_track(const WindowTimeline& timeline, const TimelineLane& track, const Wait& wait,
                                          std::optional<Nanos> end, UsualWork& usual) {
  const Activity& own = wait.activity;
  if (!wait.sleeps && wait.excess < share_of(own.time, tolerance::kHitchShare)) return std::nullopt;
  if (end) return unusual_work_on(timeline, track, {wait.range.from, std::min(*end, wait.range.to)}, usual);

  const bool is_usual_sleep =
      wait.sleeps && own.time - usual.excess_of(own) >= share_of(usual.duration(), tolerance::kPacingShare);
  const std::span<const TimeSlice> slices = track.slices_in(wait.range);
  if (!is_usual_sleep || slices.empty() || !usual.is_busy(track)) return std::nullopt;
  const Nanos last = std::min(slices.back().to, wait.range.to);
  std::optional<TrackWork> work = unusual_work_on(timeline, track, {wait.range.from, last}, usual);
  const bool fits = work && work->excess >= share_of(wait.excess, tolerance::kCoveredShare) &&
                    wait.range.to - work->range.to <= 2 * usual.duration();
  return fits ? work : std::nullopt;
}

}  // namespace

Wait::Wait(const Activity& activity, Nanos excess)
    : activity(activity),
      excess(std::min(excess, activity.time)),
      range(activity.longest.range),
      sleeps(activity.kind != TimeKind::running && activity.kind != TimeKind::preempted) {
  const Interval& interval = activity.longest;
  Nanos slack = interval.last != nullptr ? interval.last->slack : 0;
  if (interval.time < share_of(activity.time, tolerance::kPollingShare)) {
    range = activity.range;
    slack = std::max(slack, sleeps ? interval.time : 0);
  } else if (!sleeps && interval.last != nullptr && interval.last->gap) {
    range = {std::max(interval.last->gap->from, interval.looked_from), interval.last->gap->to};
    this->excess = std::min(this->excess, interval.time);
  } else {
    // It has slept many times between two events, and so may have noticed one sleep late.
    if (interval.slices > 2) slack = std::max(slack, interval.time / static_cast<Nanos>(interval.slices) * 2);
    this->excess = std::min(this->excess, interval.time);
  }
  const bool has_last_sleep = sleeps && interval.last != nullptr && interval.last->gap && interval.range.to == range.to;
  resumed = ended = has_last_sleep ? std::max(range.to, interval.last->to) : range.to;
  if (sleeps && interval.actor.lane != nullptr) {
    for (const TimeSlice& slice : interval.actor.lane->slices_in({ended, ended + 1})) {
      if (slice.kind == TimeKind::preempted && slice.from == ended && slice.gap) resumed = slice.to;
    }
  }
  delay = wait_end_delay(range.to - range.from, sleeps, slack);
}

bool Wait::ends_with(const TimelineLane& lane, Nanos end) const {
  const TimeRange between = end > resumed ? TimeRange{resumed, end} : TimeRange{std::min(end, ended), ended};
  const Nanos distance = between.to - between.from - lane.time_of(TimeKind::preempted, between);
  // A track's times may be a little late.
  if (end > resumed &&
      end <= resumed + std::min(lane.clock_error, share_of(range.to - range.from, tolerance::kMostDelayShare)))
    return true;
  // A thread may signal just before its scope ends. But if the waiter never slept, it may as well be the other that
  // waited.
  if (end > resumed + kClockSlack)
    return is_asleep(activity.kind) && lane.time_of(TimeKind::blocked, between) == 0 && distance <= delay / 2;
  return distance - activity.longest.actor.lane->time_of(TimeKind::preempted, between) <=
         std::min(delay + lane.clock_error,
                  std::max(delay, share_of(range.to - range.from, tolerance::kMostDelayShare)));
}

void drop_rest(std::vector<Activity>& activities) {
  const bool has_scopes = std::ranges::any_of(activities, [](const Activity& any) { return any.scope.has_value(); });
  std::erase_if(activities, [&](const Activity& any) { return is_rest(any.scope, any.kind, has_scopes); });
}

std::optional<AwaitedWork> infer_awaited_work(const WindowTimeline& timeline, const Wait& wait, UsualWork& usual,
                                              std::vector<const TimelineLane*> waiters) {
  const Activity& own = wait.activity;
  const TimelineLane* waiter = own.longest.actor.lane;
  const Nanos length = wait.range.to - wait.range.from;
  if (waiter == nullptr || waiter->is_track || length <= 0) return std::nullopt;
  if (own.kind == TimeKind::preempted && !may_yield_or_spin(wait, usual)) return std::nullopt;

  std::optional<AwaitedWork> best;
  std::pair<bool, Nanos> best_rank;
  const auto offer = [&](AwaitedWork work, Nanos excess, std::pair<bool, Nanos> rank) {
    if (excess > share_of(wait.excess, tolerance::kUnusualShare) && (!best || rank > best_rank))
      std::tie(best, best_rank) = std::pair(work, rank);
  };
  waiters.push_back(waiter);
  for (const TimelineLane& lane : timeline.lanes) {
    // A driver's wait for its GPU may look like any sleep, but then that GPU works in every frame.
    const bool is_usual_track = lane.is_track && usual.is_busy(lane);
    const bool can_be_awaited =
        (lane.recording == waiter->recording || wait.sleeps) && (is_usual_track || !waits_for_no_thread(own));
    if (!can_be_awaited || std::ranges::find(waiters, &lane) != waiters.end()) continue;
    std::optional<Nanos> end;
    each_end_of_work(
        lane, {wait.range.from, wait.ended}, share_of(wait.excess, tolerance::kCoveredShare), [&](Nanos time) {
          if ((!end || std::abs(time - wait.ended) < std::abs(*end - wait.ended)) && wait.ends_with(lane, time))
            end = time;
        });
    if (lane.is_track) {
      if (const std::optional<TrackWork> work = awaited_on_track(timeline, lane, wait, end, usual))
        offer({&lane, work->range}, work->excess, {end.has_value(), end ? work->excess : work->excess - kNever});
      continue;
    }
    if (!end) continue;

    const TimeRange range{wait.range.from, std::min(*end, wait.range.to)};
    std::vector<Activity> activities = break_down(timeline, Actor{&lane}, range).activities;
    drop_rest(activities);
    usual.put_unusual_first(activities);
    if (activities.empty() ||
        (activities.front().scope == own.scope && activities.front().kind == own.kind && !wait.sleeps))
      continue;
    const Activity& work = activities.front();

    // A thread that slept until the waiter's own work was done was itself waiting for that.
    if (is_asleep(work.kind) || work.kind == TimeKind::lock) {
      const bool woke_later = work.range.to == range.to && *end > wait.resumed;
      const Stall* stall = main_stall(work);
      const bool has_other_reason = stall != nullptr && (stall->object != "futex" || stall->awaited_tid());
      if (woke_later) continue;
      if (!wait.sleeps && !has_other_reason && work.kind != TimeKind::lock) {
        const std::optional<AwaitedWork> next = infer_awaited_work(timeline, Wait(work, work.time), usual, waiters);
        if (!next && stall != nullptr) continue;
      }
    }

    // Its time may be divided between running and waiting for a CPU.
    Nanos excess = 0;
    for (const Activity& activity : activities)
      excess += activity.scope == work.scope ? std::max<Nanos>(usual.excess_of(activity), 0) : 0;

    // A sleeper may be only another waiter, so work comes before it, and so does a sleeper that woke sooner.
    const bool sleeps = is_asleep(work.kind) || work.kind == TimeKind::lock;
    offer({&lane, range}, excess, {!sleeps, sleeps ? -*end : excess});
  }
  return best;
}

}  // namespace tacho
