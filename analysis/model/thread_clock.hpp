// Divides one thread's time into running, preempted, blocked and unknown.
//
// There are two kinds of evidence: the kernel's context switches, and the thread's readings of its own totals. The gap
// between two of the thread's own events goes by the switches if they cover all of it, and else by the readings. Either
// way the totals are final at each such event, and a scope's share is the difference between its two ends.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>

#include "analysis/model/off_cpu.hpp"
#include "analysis/model/usage_division.hpp"
#include "formats/read/recording.hpp"

namespace tacho {

class ThreadClock {
 public:
  struct Totals {
    Nanos time = 0;
    OffCpu off;
    std::uint64_t preemptions = 0;
    std::uint64_t sleeps = 0;
  };

  ThreadClock() = default;

  // Starts at `time`. `known_until` is where the process's switch data ends so far.
  ThreadClock(Nanos time, Nanos known_until, TimeRange range, const Recording& recording)
      : since_(time),
        known_until_(known_until),
        state_(recording.late_switches ? State::unwatched : State::undecided),
        start_(time),
        range_(range),
        readings_(recording.thread_times) {}

  // The thread recorded an event.
  void own_event(Nanos time) {
    if (runs_until(time)) [[likely]] {
      since_ = last_own_event_ = time;
    } else {
      judge_own_event(time, nullptr);
    }
  }
  // That event was a reading of its totals.
  void own_reading(Nanos time, const UsageReading& reading) { judge_own_event(time, &reading); }
  // Some of its events are missing here, and readings may be among them.
  void lose_track();

  // The thread's time from its last own event on is in an idle scope, or is no longer.
  void set_idle(bool idle) {
    if (idle || idle_) change_idle(idle);
  }

  // Whether all the time from the last event to one of its own at this time would count as running.
  [[nodiscard]] bool runs_until(Nanos time) const { return time <= running_until_; }
  [[nodiscard]] Nanos running_until() const { return running_until_; }

  // Whether all further time would count as unknown.
  [[nodiscard]] bool has_no_evidence() const { return since_ >= known_until_ && !readings_; }

  // Whether only a later reading can tell what the thread has done up to this time.
  [[nodiscard]] bool awaits_reading(Nanos time) const { return readings_ && time > known_until_; }

  void switches_known(Nanos from, Nanos until);
  void started(Nanos time);
  void switched_out(Nanos time, bool preempted, bool earlier = false);  // `earlier`: it is out by then
  void woken(Nanos time);
  void switched_in(Nanos time, Nanos waited);
  void exited(Nanos time);

  // The trace ends, with no further evidence.
  void stop(Nanos time);

  // From the start to the latest of the calls above. The thread's next own event may move some of the time since its
  // last from one part to another.
  [[nodiscard]] const OffCpu& off() const { return off_; }

  [[nodiscard]] Nanos judged_until() const { return since_; }
  [[nodiscard]] Nanos last_own_event() const { return last_own_event_; }

  // What off() would be at this time, going by the evidence so far.
  [[nodiscard]] OffCpu off_at(Nanos time) const { return time <= since_ && !idle_ ? off_ : project(time); }

  // The same as off(), within the range.
  [[nodiscard]] Totals totals() const;

 private:
  enum class State : std::uint8_t {
    undecided,  // no evidence since the start or a gap
    running,
    preempted,
    blocked,
    unwatched,  // its switches are not recorded yet, or not on the CPU on which it was seen
  };
  using Part = Nanos OffCpu::*;  // null for running

  // What the switches have shown since the thread's last own event.
  struct Gap {
    OffCpu off_before;
    Totals in_range_before;
    std::uint64_t sleeps = 0;
    bool has_wake_ups = false;
  };

  [[nodiscard]] OffCpu project(Nanos time) const;
  void change_idle(bool idle);
  void judge_own_event(Nanos time, const UsageReading* reading);
  void judge_by_switches(Nanos time);
  void judge_by_readings(Nanos time, const UsageReading* reading);
  OffCpu with_waits_after_waking(OffCpu gap, const UsageReading& reading);
  void replace_gap(Nanos time, const OffCpu& gap);
  void advance(Nanos time, Part part);
  void charge(Nanos from, Nanos to, Part part);
  [[nodiscard]] Part without_evidence() const;
  [[nodiscard]] Part if_on_cpu() const;

  Nanos running_until_ = -1;  // up to here, an own event only moves the time on
  Nanos since_ = 0;
  Nanos last_own_event_ = 0;
  Nanos known_until_ = 0;
  State state_ = State::undecided;
  OffCpu off_;
  bool idle_ = false;
  Nanos idle_since_ = 0;
  Nanos switched_out_ = 0;
  Nanos start_ = 0;
  TimeRange range_;
  Totals in_range_;

  std::optional<ThreadTimes> readings_;
  bool tracked_ = false;  // no reading is missing since the last own event
  Gap gap_;
  UsageDivision division_;
  Nanos preempted_at_reading_ = 0;
  Nanos unplaced_wait_ = 0;
};

}  // namespace tacho
