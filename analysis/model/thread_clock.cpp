#include "analysis/model/thread_clock.hpp"

#include <algorithm>
#include <utility>

namespace tacho {
namespace {

// Events and switches are stamped by different clocks, so an event from just before a switch can appear just after it.
constexpr Nanos kClockSlack = 5 * kMicrosecond;

// A CPU clock that moves in ticks says little of a gap that is not this many ticks long.
constexpr Nanos kTicksToJudge = 3;

Nanos overlap(Nanos from, Nanos to, const TimeRange& range) {
  from = std::max(from, range.from);
  to = std::min(to, range.to);
  return to > from ? to - from : 0;
}

}  // namespace

ThreadClock::Part ThreadClock::without_evidence() const {
  switch (state_) {
    case State::running:
      return nullptr;
    case State::preempted:
      return &OffCpu::preempted;
    case State::blocked:
      return &OffCpu::blocked;
    default:
      return &OffCpu::unknown;
  }
}

// What the time since the last evidence was, given that the thread has a CPU now and was not seen to get it.
ThreadClock::Part ThreadClock::if_on_cpu() const {
  return state_ == State::running || state_ == State::undecided ? nullptr : &OffCpu::unknown;
}

void ThreadClock::charge(Nanos from, Nanos to, Part part) {
  if (part == nullptr) return;
  off_.*part += to - from;
  in_range_.off.*part += overlap(from, to, range_);
}

// Evidence from beyond the end of the switch data says nothing of the time before that end.
void ThreadClock::advance(Nanos time, Part part) {
  running_until_ = -1;
  if (time <= since_) return;
  if (time <= known_until_) {
    charge(since_, time, part);
  } else {
    const Nanos known_to = std::max(since_, known_until_);
    charge(since_, known_to, without_evidence());
    charge(known_to, time, &OffCpu::unknown);
    if (state_ != State::unwatched) state_ = State::undecided;
  }
  since_ = time;
}

void ThreadClock::judge_own_event(Nanos time, const UsageReading* reading) {
  judge_by_switches(time);
  if (readings_ && tracked_) judge_by_readings(time, reading);
  if (reading != nullptr) preempted_at_reading_ = off_.preempted;
  last_own_event_ = time;
  tracked_ = true;
  gap_ = {off_, in_range_};

  // With readings, a gap in which the thread has left its CPU ends with one.
  const bool needs_no_switches = readings_ && readings_->clock_tick == 0 && !division_.has_leftover();
  running_until_ = state_ != State::running ? -1 : needs_no_switches ? std::numeric_limits<Nanos>::max() : known_until_;
}

void ThreadClock::judge_by_readings(Nanos time, const UsageReading* reading) {
  const OffCpu by_switches = off_ - gap_.off_before;
  if (by_switches.unknown == 0) {
    if (reading != nullptr) replace_gap(time, with_waits_after_waking(by_switches, *reading));
    return;
  }
  if ((time - last_own_event_) / kTicksToJudge < readings_->clock_tick) return;
  replace_gap(time, division_.divide(last_own_event_, time, reading));
  if (reading == nullptr || !range_.holds(time)) return;
  in_range_.preemptions = gap_.in_range_before.preemptions + reading->preemptions;
  in_range_.sleeps = gap_.in_range_before.sleeps + reading->sleeps;
}

// Switches show no wake-up, so the wait for a CPU that follows one looks like more sleep. It is the part of the
// thread's total wait that its preemptions leave.
OffCpu ThreadClock::with_waits_after_waking(OffCpu gap, const UsageReading& reading) {
  gap.page_faults = reading.off.page_faults;
  gap.major_faults = reading.off.major_faults;
  const Nanos earlier = std::exchange(unplaced_wait_, 0);
  if (reading.sleeps == 0 || gap_.has_wake_ups) return gap;

  const Nanos wait = std::max<Nanos>(earlier + reading.off.preempted - (off_.preempted - preempted_at_reading_), 0);
  const Nanos placed = std::min(wait, gap.blocked);
  unplaced_wait_ = std::min(wait - placed, kLongestUsageWindow);
  gap.blocked -= placed;
  gap.preempted += placed;
  if (reading.sleeps > gap_.sleeps || reading.off.estimated > 0 || earlier > kClockSlack) gap.estimated += placed;
  return gap;
}

void ThreadClock::replace_gap(Nanos time, const OffCpu& gap) {
  off_ = gap_.off_before;
  off_ += gap;

  // Where in the gap its parts lay is not known, so a range that takes a share of it gets that share of each.
  OffCpu share = gap;
  if (const Nanos inside = overlap(last_own_event_, time, range_); inside != time - last_own_event_) {
    const double fraction = static_cast<double>(inside) / static_cast<double>(time - last_own_event_);
    for (const Part part : {&OffCpu::preempted, &OffCpu::blocked, &OffCpu::unknown, &OffCpu::estimated,
                            &OffCpu::unsplit, &OffCpu::page_faults, &OffCpu::major_faults}) {
      share.*part = static_cast<Nanos>(static_cast<double>(gap.*part) * fraction);
    }
  }
  in_range_.off = gap_.in_range_before.off;
  in_range_.off += share;
}

void ThreadClock::lose_track() {
  tracked_ = false;
  running_until_ = -1;
}

void ThreadClock::judge_by_switches(Nanos time) {
  const auto off_cpu = [&] { return state_ == State::preempted || state_ == State::blocked; };
  if (off_cpu() && time - switched_out_ <= kClockSlack) return advance(time, nullptr);
  advance(time, if_on_cpu());
  state_ = off_cpu() || state_ == State::unwatched ? State::unwatched : State::running;
}

void ThreadClock::switches_known(Nanos from, Nanos until) {
  if (from > known_until_) advance(from, &OffCpu::unknown);
  known_until_ = std::max(known_until_, until);
  running_until_ = -1;
}

void ThreadClock::started(Nanos time) {
  if (state_ != State::undecided) return;
  advance(time, &OffCpu::unknown);
  state_ = State::preempted;
  switched_out_ = time;
}

void ThreadClock::switched_out(Nanos time, bool preempted, bool earlier) {
  advance(time, if_on_cpu());
  state_ = preempted ? State::preempted : State::blocked;
  switched_out_ = time;
  if (!preempted) ++gap_.sleeps;
  if (range_.holds(time) && !earlier) ++(preempted ? in_range_.preemptions : in_range_.sleeps);
}

void ThreadClock::woken(Nanos time) {
  if (state_ != State::blocked || time > known_until_) return;
  advance(time, &OffCpu::blocked);
  state_ = State::preempted;
  gap_.has_wake_ups = true;
}

void ThreadClock::switched_in(Nanos time, Nanos waited) {
  if (state_ == State::blocked && since_ < time && time <= known_until_) {
    const Nanos woken = time - std::clamp<Nanos>(waited, 0, time - since_);
    advance(woken, &OffCpu::blocked);
    charge(woken, time, &OffCpu::estimated);
    state_ = State::preempted;
  }
  advance(time, state_ == State::preempted ? &OffCpu::preempted : &OffCpu::unknown);
  state_ = State::running;
}

void ThreadClock::exited(Nanos time) { advance(time, if_on_cpu()); }

void ThreadClock::stop(Nanos time) { advance(time, without_evidence()); }

OffCpu ThreadClock::project(Nanos time) const {
  ThreadClock later = *this;
  later.stop(time);
  if (idle_) later.off_.idle += std::max<Nanos>(time - idle_since_, 0);
  return later.off_;
}

void ThreadClock::change_idle(bool idle) {
  if (idle_) gap_.off_before.idle = off_.idle += last_own_event_ - idle_since_;
  idle_ = idle;
  idle_since_ = last_own_event_;
}

ThreadClock::Totals ThreadClock::totals() const {
  Totals totals = in_range_;
  totals.time = overlap(start_, since_, range_);
  return totals;
}

}  // namespace tacho
