#include "analysis/explain/breakdown.hpp"

#include <algorithm>

#include "analysis/explain/activity_refinement.hpp"

namespace tacho {
namespace {

TimeRange intersection(TimeRange a, TimeRange b) { return {std::max(a.from, b.from), std::min(a.to, b.to)}; }

class BreakdownBuilder {
 public:
  explicit BreakdownBuilder(const WindowTimeline& timeline) : timeline_(timeline) {}

  void add_lane(const Actor& actor, TimeRange range) {
    if (actor.lane == nullptr || range.to <= range.from) return;
    breakdown_.parts.push_back({actor, range});
    for (const TimeSlice& slice : actor.lane->slices_in(range)) {
      if (slice.calls > 0 && slice.scope && range.from <= slice.from && slice.from < range.to) {
        CallCount& calls = breakdown_.calls[*slice.scope];
        calls = {calls.count + slice.calls, slice.caller};
      }
      if (const Nanos time = slice.time_in(range); time > 0 && slice.kind != TimeKind::idle)
        add_slice(actor, slice, time, range);
    }
  }

  // A fiber or a span is suspended whenever it has no turn.
  void add_turns(const TurnKey& key, TimeRange range, Interval suspension, const TimelineLane* ended_by) {
    const auto found = timeline_.turns.find(key);
    std::vector<Turn> turns = found != timeline_.turns.end() ? found->second : std::vector<Turn>();
    std::ranges::stable_sort(turns, {}, [](const Turn& turn) { return turn.range.from; });
    const std::optional<std::uint64_t> fiber = suspension.actor.fiber;
    if (!fiber) suspension.span = key;
    std::map<const TimelineLane*, Nanos> counted_until;
    std::optional<NameId> parked_in;
    Nanos served_until = range.from;
    for (const Turn& turn : turns) {
      const TimeRange part = intersection(turn.range, range);
      if (part.from >= range.to) break;
      suspension.resumed_by = turn.lane;
      add_suspension(suspension, {served_until, part.from}, parked_in);
      Nanos& counted = counted_until[turn.lane];
      add_lane({turn.lane, fiber}, {std::max(part.from, counted), part.to});
      counted = std::max(counted, part.to);
      if (turn.range.to < served_until && served_until > range.from) continue;
      served_until = std::max(served_until, part.to);
      parked_in = turn.parked_in;
      if (part.to > range.from || fiber) suspension = {.actor = {turn.lane, fiber}, .span = suspension.span};
    }
    suspension.resumed_by = ended_by;
    suspension.only_ended_by = true;
    add_suspension(suspension, {served_until, range.to}, parked_in);
  }

  Breakdown finish() {
    for (auto& [key, open] : activities_) {
      end_interval(open);
      breakdown_.activities.push_back(std::move(open.activity));
    }
    refine_activities(timeline_, breakdown_);
    std::ranges::stable_sort(breakdown_.activities, std::greater(), &Activity::time);
    return std::move(breakdown_);
  }

 private:
  struct OpenActivity {
    Activity activity;
    Interval current;
  };

  [[nodiscard]] const SeenLockWait* lock_wait_of(const Actor& actor, TimeRange range) const {
    const SeenLockWait* best = nullptr;
    Nanos most = 0;
    // The waits are in the order in which they ended.
    const auto ends_sooner = [&](const SeenLockWait& any) { return any.range.to < range.from; };
    for (auto wait = std::ranges::partition_point(timeline_.lock_waits, ends_sooner);
         wait != timeline_.lock_waits.end(); ++wait) {
      const bool is_theirs = actor.fiber ? wait->waiter.is(actor) : wait->waiter.lane == actor.lane;
      if (!is_theirs) continue;
      const TimeRange overlap = intersection(wait->range, range);
      if (overlap.to - overlap.from > most) std::tie(best, most) = std::pair(&*wait, overlap.to - overlap.from);
      if (wait->range.to >= range.to) break;
    }
    return best;
  }

  static void end_interval(OpenActivity& open) {
    if (open.current.time == 0) return;
    Activity& activity = open.activity;
    ++activity.intervals;
    const bool has_two_locks = activity.longest.lock != nullptr && open.current.lock != nullptr &&
                               activity.longest.lock->lock != open.current.lock->lock;
    activity.several_locks |= has_two_locks && 10 * std::min(activity.longest.time, open.current.time) > activity.time;
    if (open.current.time > activity.longest.time) activity.longest = open.current;
  }

  // `next` says which interval the time belongs to. A wait for a lock is one interval, on however many threads.
  OpenActivity& add_time(std::optional<NameId> scope, TimeKind kind, const Interval& next, bool continues) {
    OpenActivity& open = activities_[{scope, kind}];
    Activity& activity = open.activity;
    if (activity.time == 0) activity = {.scope = scope, .kind = kind, .range = next.range};
    activity.range = {std::min(activity.range.from, next.range.from), std::max(activity.range.to, next.range.to)};
    activity.time += next.time;
    if (open.current.time > 0 && (continues || (next.lock != nullptr && next.lock == open.current.lock))) {
      open.current.range.to = next.range.to;
      open.current.time += next.time;
    } else {
      end_interval(open);
      open.current = next;
    }
    return open;
  }

  void add_slice(const Actor& actor, const TimeSlice& slice, Nanos time, TimeRange range) {
    Interval next{intersection({slice.from, slice.to}, range), time, actor};
    next.looked_from = range.from;
    if (slice.kind == TimeKind::lock) next.lock = lock_wait_of(actor, next.range);
    const Interval& current = activities_[{slice.scope, slice.kind}].current;
    const bool continues =
        slice.gap && current.last != nullptr && current.last->gap == slice.gap && current.actor.lane == actor.lane;
    OpenActivity& open = add_time(slice.scope, slice.kind, next, continues);
    Interval& interval = open.current;
    ++interval.slices;
    interval.last = &slice;
    if (interval.longest == nullptr || time > interval.longest->time_in(range)) interval.longest = &slice;
    open.activity.estimated |= slice.estimated;
    if (slice.after_waking) open.activity.after_waking += time;
    if (slice.details != nullptr && slice.details->is_io) open.activity.in_io += time;
  }

  void add_suspension(Interval suspension, TimeRange range, std::optional<NameId> scope) {
    if (range.to <= range.from) return;
    suspension.range = range;
    suspension.time = range.to - range.from;
    if (suspension.actor.fiber) suspension.lock = lock_wait_of(suspension.actor, range);
    add_time(scope, suspension.lock != nullptr ? TimeKind::lock : TimeKind::suspended, suspension, false);
  }

  const WindowTimeline& timeline_;
  Breakdown breakdown_;
  std::map<std::pair<std::optional<NameId>, TimeKind>, OpenActivity> activities_;
};

}  // namespace

Breakdown break_down(const WindowTimeline& timeline, const Actor& actor, TimeRange range) {
  BreakdownBuilder builder(timeline);
  if (actor.fiber && actor.lane != nullptr) {
    builder.add_turns(TurnKey::of_fiber(*actor.lane->recording, *actor.fiber), range, {.actor = actor}, nullptr);
  } else {
    builder.add_lane(actor, range);
  }
  return builder.finish();
}

Breakdown break_down(const WindowTimeline& timeline, const SeenSpan& span, TimeRange range) {
  BreakdownBuilder builder(timeline);
  builder.add_turns(span.key, range, {.actor = {span.began_on}}, span.ended_on);
  return builder.finish();
}

Breakdown break_down(const WindowTimeline& timeline, const Occurrence& occurrence) {
  const OccurrenceDetails& details = timeline.details.at(&occurrence);
  const Recording& recording = *occurrence.thread.recording;
  const TimeRange range{occurrence.begin, occurrence.end()};
  const TimelineLane* lane =
      details.lane != nullptr ? details.lane : timeline.find_lane(recording, occurrence.thread.tid, range);
  if (occurrence.fiber) return break_down(timeline, Actor{lane, occurrence.fiber}, range);
  BreakdownBuilder builder(timeline);
  if (occurrence.is_on_track()) {
    for (const TimelineLane& track : timeline.lanes) {
      const auto is_it = [&](const TimeSlice& any) {
        return any.call->name == occurrence.name ||
               (any.call->parent != nullptr && any.call->parent->name == occurrence.name);
      };
      if (track.is_track && track.recording == &recording && std::ranges::any_of(track.slices_in(range), is_it))
        builder.add_lane({&track}, range);
    }
  } else if (occurrence.is_async()) {
    builder.add_turns(TurnKey::of_link(recording, occurrence.name, occurrence.id), range,
                      {.actor = {lane}, .queued_before = details.queued_before},
                      occurrence.open ? nullptr : details.last_lane);
  } else {
    builder.add_lane({lane}, {range.from, std::min(range.to, occurrence.handover)});
    builder.add_lane({details.last_lane}, {occurrence.handover, range.to});
  }
  return builder.finish();
}

std::vector<Activity> rivals_on_cpu(const WindowTimeline& timeline, std::uint32_t cpu, const TimelineLane& waiter,
                                    TimeRange range) {
  std::vector<Activity> activities;
  for (const TimelineLane& lane : timeline.lanes) {
    std::map<std::optional<NameId>, Nanos> times;
    for (const TimeSlice& slice : &lane == &waiter ? std::span<const TimeSlice>() : lane.slices_in(range)) {
      if (slice.kind == TimeKind::running && slice.cpu == cpu) times[slice.scope] += slice.time_in(range);
    }
    for (const auto& [scope, time] : times) {
      const auto pool = std::ranges::find_if(activities, [&, &scope = scope](const Activity& any) {
        return any.scope == scope && !lane.name.empty() && any.longest.actor.lane->name == lane.name;
      });
      if (pool == activities.end()) {
        activities.push_back({.scope = scope, .time = time, .longest = {.actor = {&lane}}});
      } else {
        pool->time += time;
        ++pool->threads;
      }
    }
  }
  std::ranges::stable_sort(activities, std::greater(), &Activity::time);
  return activities;
}

}  // namespace tacho
