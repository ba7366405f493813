#include "analysis/explain/waits.hpp"

#include <algorithm>

#include "analysis/model/tolerances.hpp"
#include "analysis/wording/units.hpp"

namespace tacho {
namespace {

using enum Link::Relation;

constexpr std::size_t kMostActivities = 3;
constexpr std::size_t kLongestChain = 8;

// The other side's main activity is the next step only if it fills this share of the wait.
constexpr double kLeastFilledShare = 0.25;

TimeRange within(TimeRange range, TimeRange limits) {
  const Nanos from = std::clamp(range.from, limits.from, limits.to);
  return {from, std::clamp(range.to, from, limits.to)};
}

// Each function gives the other side of a wait by one kind of evidence, if the trace has that.
class WaitFollower {
 public:
  WaitFollower(const Trace& trace, const WindowTimeline& timeline, UsualWork& usual, const Wait& wait,
               std::span<const Activity> earlier)
      : trace_(trace),
        timeline_(timeline),
        usual_(usual),
        wait_(wait),
        earlier_(earlier),
        activity_(wait.activity),
        interval_(activity_.longest) {}

  [[nodiscard]] std::optional<Link> other_side() const {
    if (activity_.kind == TimeKind::tracer || activity_.kind == TimeKind::throttled ||
        activity_.kind == TimeKind::gpu || interval_.actor.lane == nullptr)
      return std::nullopt;
    if (activity_.kind == TimeKind::lock) return by_lock();
    // From the most certain down.
    for (const auto find :
         {&WaitFollower::by_mutex, &WaitFollower::by_flow, &WaitFollower::by_span, &WaitFollower::by_stall,
          &WaitFollower::by_resumer, &WaitFollower::by_waker, &WaitFollower::by_times, &WaitFollower::by_other_task}) {
      if (std::optional<Link> link = (this->*find)()) return link;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] const Stall* stall() const {
    return activity_.stalls.empty() ? nullptr : &activity_.stalls.front().longest;
  }
  [[nodiscard]] const WaitDetails* details() const {
    return interval_.longest != nullptr ? interval_.longest->details : nullptr;
  }

  [[nodiscard]] Link link_to(Link::Relation relation, const TimelineLane* lane, TimeRange range) const {
    return {.relation = relation,
            .actor = lane != nullptr ? std::optional(Actor{lane}) : std::nullopt,
            .estimated = activity_.estimated,
            .range = range,
            .waited = std::min(range.to - range.from, activity_.time)};
  }

  [[nodiscard]] std::optional<Link> by_lock() const {
    if (interval_.lock == nullptr) return std::nullopt;
    const SeenLockWait& wait = *interval_.lock;
    Link link = link_to(lock_holder, nullptr, within(wait.held, interval_.range));
    link.actor = wait.holder;
    link.name = trace_.label(wait.lock);
    link.scope = wait.held_in;
    link.others = wait.holds;
    return link;
  }

  // The thread that held the mutex for the longest part of the stall.
  [[nodiscard]] std::optional<Link> by_mutex() const {
    if (stall() == nullptr || stall()->holds.empty()) return std::nullopt;
    const std::vector<Stall::Hold>& holds = stall()->holds;
    std::optional<Link> longest;
    for (auto hold = holds.begin(); hold != holds.end(); ++hold) {
      const TimeRange range =
          within(within({hold->from, hold + 1 == holds.end() ? kNever : hold[1].from}, {stall()->from, stall()->to}),
                 activity_.range);
      const Link link =
          link_to(lock_holder, timeline_.find_lane(*interval_.actor.lane->recording, hold->tid, range), range);
      if (!longest || link.waited > longest->waited) (longest = link)->tid = hold->tid;
    }
    longest->name = hex(stall()->object_id);
    longest->others = holds.size();
    longest->is_plain_mutex = true;
    longest->estimated |= !stall()->exact;
    return longest;
  }

  [[nodiscard]] std::optional<Link> by_stall() const {
    const std::optional<std::uint32_t> tid = stall() != nullptr ? stall()->awaited_tid() : std::nullopt;
    if (!tid) return std::nullopt;
    const TimeRange range = within({stall()->from, stall()->to}, activity_.range);
    Link link = link_to(stall()->object == "join" ? joined : waker,
                        timeline_.find_lane(*interval_.actor.lane->recording, *tid, range), range);
    link.tid = *tid;
    return link;
  }

  // A job that the waiter submitted or takes over, and that ended with the wait.
  [[nodiscard]] std::optional<Link> by_flow() const {
    if (activity_.kind == TimeKind::preempted) return std::nullopt;
    const Actor& waiter = interval_.actor;
    const TimeRange range = wait_.range;
    // The link is certain, so the times need not fit as closely as where it is inferred.
    const Nanos delay = wait_.sleeps
                            ? std::max(wait_.delay, share_of(range.to - range.from, tolerance::kMostDelayShare))
                            : 4 * wait_.delay;
    // A thread that runs may as well have been working.
    const auto is_unusual = [&](const Job& any) {
      return usual_.excess_of({any.scope, TimeKind::running, any.end - std::max(any.begin, range.from)}) >
             share_of(wait_.excess, tolerance::kCoveredShare);
    };
    const Job* best = nullptr;
    Nanos nearest = kNever;
    for (const Job& any : timeline_.jobs) {
      if (any.end <= range.from || any.begin > range.to || any.actor.is(waiter)) continue;
      const bool hands_over = any.taken_by && any.taken_by->is(waiter);
      if (!hands_over && !(any.started_by && any.started_by->is(waiter))) continue;
      const Nanos end = hands_over && std::abs(any.step - range.to) < std::abs(any.end - range.to) ? any.step : any.end;
      const Nanos distance = std::abs(end - range.to) - any.actor.lane->time_of(TimeKind::preempted, {range.to, end});
      const bool has_other_waker =
          details() != nullptr && details()->waker != nullptr && details()->waker != any.actor.lane;
      if (distance <= delay && distance < nearest && !has_other_waker && (wait_.sleeps || is_unusual(any)))
        std::tie(best, nearest) = std::pair(&any, distance);
    }
    if (best == nullptr) return std::nullopt;

    // While the job was queued, its thread was doing something else.
    const Nanos from = std::max(activity_.range.from, std::min(best->submitted.value_or(best->begin), best->begin));
    const bool ran_on_fiber = best->actor.fiber && best->begin - from < best->end - best->begin;
    Link link =
        link_to(job, best->actor.lane,
                within({ran_on_fiber ? best->begin : from, best->end}, {from, std::max(from, activity_.range.to)}));
    if (ran_on_fiber) link.actor = best->actor;
    link.name = trace_.label(best->flow);
    link.scope = best->scope;
    link.job = best;
    link.may_not_wait = !wait_.sleeps;
    return link;
  }

  // An async span that the waiter began and that others worked for; or, for a span that is itself suspended, the span
  // that has its 128-bit id in another process.
  [[nodiscard]] std::optional<Link> by_span() const {
    if (!wait_.sleeps) return std::nullopt;
    const TimelineLane* waiter = interval_.actor.lane;
    const auto is_remote = [&](const SeenSpan& any, const TurnKey& key) {
      return any.key == key && any.began_on->recording != waiter->recording;
    };
    const auto has_other_workers = [&](const SeenSpan& any) {
      const auto turns = timeline_.turns.find(any.key);
      return (turns != timeline_.turns.end() &&
              std::ranges::any_of(turns->second, [&](const Turn& turn) { return turn.lane != waiter; })) ||
             (any.id.high != 0 &&
              std::ranges::any_of(timeline_.spans, [&](const SeenSpan& other) { return is_remote(other, any.key); }));
    };
    for (const SeenSpan& any : timeline_.spans) {
      const TimeRange range = within(any.range, wait_.range);
      if (range.to - range.from < share_of(wait_.excess, tolerance::kCoveredShare)) continue;
      const bool is_awaited = interval_.span
                                  ? is_remote(any, *interval_.span) && any.range.from >= wait_.range.from
                                  : any.began_on == waiter && std::abs(any.range.to - wait_.range.to) <= wait_.delay &&
                                        has_other_workers(any);
      if (!is_awaited) continue;
      Link link = link_to(span, nullptr, range);
      link.name = trace_.label(any.name);
      link.span = &any;
      return link;
    }
    return std::nullopt;
  }

  [[nodiscard]] std::optional<Link> by_resumer() const {
    if (interval_.resumed_by == nullptr) return std::nullopt;
    Link link = link_to(interval_.only_ended_by ? finisher : resumer, interval_.resumed_by, interval_.range);
    link.others = interval_.queued_before;
    return link;
  }

  [[nodiscard]] std::optional<Link> by_waker() const {
    if (activity_.kind != TimeKind::blocked || details() == nullptr || details()->waker == nullptr) return std::nullopt;
    return link_to(waker, details()->waker, interval_.range);
  }

  [[nodiscard]] std::optional<Link> by_times() const {
    std::vector<const TimelineLane*> waiters;
    for (const Activity& any : earlier_) {
      if (any.kind != TimeKind::suspended) waiters.push_back(any.longest.actor.lane);
    }
    const std::optional<AwaitedWork> work = infer_awaited_work(timeline_, wait_, usual_, waiters);
    return work ? std::optional(link_to(awaited, work->lane, work->range)) : std::nullopt;
  }

  // What took its CPU, or woke it from outside the program.
  [[nodiscard]] std::optional<Link> by_other_task() const {
    const bool lost_cpu =
        activity_.kind == TimeKind::preempted && interval_.longest != nullptr && interval_.longest->cpu;
    Link link = link_to(lost_cpu ? cpu : waker, nullptr, interval_.range);
    link.waited = interval_.time;
    if (details() != nullptr) link.name = details()->other_task;
    if (lost_cpu) link.cpu = interval_.longest->cpu;
    return lost_cpu || (activity_.kind == TimeKind::blocked && !link.name.empty()) ? std::optional(link) : std::nullopt;
  }

  const Trace& trace_;
  const WindowTimeline& timeline_;
  UsualWork& usual_;
  const Wait& wait_;
  std::span<const Activity> earlier_;  // the waits that lead to this one
  const Activity& activity_;
  const Interval& interval_;
};

bool closes_circle(const Cause& cause, const Link& link) {
  const auto is_lock = [](const Link& any) { return any.relation == lock_holder || any.relation == joined; };
  if (!is_lock(link) || !link.actor || !std::ranges::all_of(cause.chain, is_lock)) return false;
  return link.actor->is(cause.activity.longest.actor) ||
         std::ranges::any_of(cause.chain, [&](const Link& any) { return any.actor && any.actor->is(*link.actor); });
}

std::vector<Activity> activities_of(const WindowTimeline& timeline, UsualWork& usual, const Activity& waiting,
                                    Link& link) {
  std::vector<Activity> activities;
  if (link.relation == cpu) {
    activities = rivals_on_cpu(timeline, link.cpu.value_or(0), *waiting.longest.actor.lane, link.range);
    for (const Activity& activity : activities) link.in_trace += activity.time;
    link.in_trace = std::min(link.in_trace, link.waited);
  } else if (link.span != nullptr) {
    activities = break_down(timeline, *link.span, link.range).activities;
    std::erase_if(activities, [&](const Activity& activity) {
      return activity.kind != TimeKind::suspended && activity.longest.actor.lane == waiting.longest.actor.lane;
    });
  } else if (link.actor) {
    activities = break_down(timeline, *link.actor, link.range).activities;
  }
  if (link.relation == awaited) drop_rest(activities);
  if (link.relation != cpu) usual.put_unusual_first(activities);
  std::erase_if(activities, [&](const Activity& activity) {
    return activity.time < share_of(link.waited, tolerance::kLeastCauseShare);
  });
  activities.resize(std::min(activities.size(), kMostActivities));
  return activities;
}

}  // namespace

void follow_waits(const Trace& trace, const WindowTimeline& timeline, UsualWork& usual, Cause& cause) {
  if ((cause.more_often || cause.inner_scopes > 0) && cause.activity.kind == TimeKind::running) return;
  std::vector<Activity> visited = {cause.activity};
  for (bool inferred = false; cause.chain.size() < kLongestChain;) {
    const Activity activity = visited.back();
    const Wait wait(activity, visited.size() == 1 ? cause.excess : activity.time);
    std::optional<Link> link = WaitFollower(trace, timeline, usual, wait, visited).other_side();
    if (!link) return;
    cause.deadlock = closes_circle(cause, *link);
    if (!cause.deadlock) link->meanwhile = activities_of(timeline, usual, activity, *link);
    const bool goes_on = link->relation != cpu && !link->meanwhile.empty() &&
                         link->meanwhile.front().time >= share_of(link->waited, kLeastFilledShare);
    const auto is_next = [&](const Activity& any) {
      const Activity& next = link->meanwhile.front();
      return any.scope == next.scope && any.kind == next.kind && any.longest.actor.lane == next.longest.actor.lane &&
             any.longest.span == next.longest.span;
    };
    if (goes_on && std::ranges::any_of(visited, is_next)) return;
    cause.chain.push_back(*link);
    if (!goes_on) return;
    cause.other_root = visited.emplace_back(link->meanwhile.front());
    cause.root_is_inferred = inferred |= link->is_inferred();
  }
}

}  // namespace tacho
