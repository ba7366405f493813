// Divides one thread's time into running, preempted, blocked and unknown.
//
// A stretch is judged at its end, when the evidence is in. A thread's own events are such evidence, so the totals are
// final whenever a scope begins or ends, and a scope's share is the difference of two readings.
#pragma once

#include <cstdint>
#include <limits>

#include "formats/time.hpp"

namespace tacho {

struct TimeRange {
  Nanos from = std::numeric_limits<Nanos>::min();
  Nanos to = std::numeric_limits<Nanos>::max();

  [[nodiscard]] bool holds(Nanos time) const { return from <= time && time < to; }
};

// The parts of a duration other than the running one, which is the rest. They stay 0 for most scopes.
struct OffCpu {
  Nanos preempted = 0;
  Nanos blocked = 0;
  Nanos unknown = 0;
  Nanos estimated = 0;  // the part of `preempted` that was inferred
  Nanos suspended = 0;  // never a thread's

  [[nodiscard]] Nanos total() const { return preempted + blocked + unknown + suspended; }

  OffCpu& operator+=(const OffCpu& more) {
    preempted = add_capped(preempted, more.preempted);
    blocked = add_capped(blocked, more.blocked);
    unknown = add_capped(unknown, more.unknown);
    estimated = add_capped(estimated, more.estimated);
    suspended = add_capped(suspended, more.suspended);
    return *this;
  }
  friend OffCpu operator-(const OffCpu& later, const OffCpu& earlier) {
    return {later.preempted - earlier.preempted, later.blocked - earlier.blocked, later.unknown - earlier.unknown,
            later.estimated - earlier.estimated, later.suspended - earlier.suspended};
  }

  // Sums stop at 36 years, where four of them can still be added.
  static Nanos add_capped(Nanos sum, Nanos more) {
    constexpr Nanos kCap = Nanos{1} << 60;
    return more < kCap - sum ? sum + more : kCap;
  }
};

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
  ThreadClock(Nanos time, Nanos known_until, TimeRange range)
      : since_(time), known_until_(known_until), start_(time), range_(range) {}

  // The thread recorded an event.
  void own_event(Nanos time) {
    last_own_event_ = time;
    if (state_ == State::running && time <= known_until_) [[likely]] {
      since_ = time;
    } else {
      judge_own_event(time);
    }
  }

  // Whether all the time from the last event to this one of its own would count as running, or all as unknown.
  [[nodiscard]] bool runs_until(Nanos time) const { return state_ == State::running && time <= known_until_; }
  [[nodiscard]] bool is_past_knowing() const { return since_ >= known_until_; }

  void switches_known(Nanos from, Nanos until);
  void started(Nanos time);
  void switched_out(Nanos time, bool preempted, bool earlier = false);  // `earlier`: it is out by then
  void woken(Nanos time);
  void switched_in(Nanos time, Nanos waited);
  void exited(Nanos time);

  // The trace ends, with no further evidence.
  void stop(Nanos time);

  // From the start to the latest of the calls above.
  [[nodiscard]] const OffCpu& off() const { return off_; }

  [[nodiscard]] Nanos judged_until() const { return since_; }
  [[nodiscard]] Nanos last_own_event() const { return last_own_event_; }

  // What off() would be at this time, going by the evidence so far.
  [[nodiscard]] OffCpu off_at(Nanos time) const;

  // The same as off(), within the range.
  [[nodiscard]] Totals totals() const;

 private:
  enum class State : std::uint8_t {
    undecided,  // no evidence since the start or a gap
    running,
    preempted,
    blocked,
    unwatched,  // seen on a CPU whose switches are not recorded
  };
  using Part = Nanos OffCpu::*;  // null for running

  void judge_own_event(Nanos time);
  void advance(Nanos time, Part part);
  void charge(Nanos from, Nanos to, Part part);
  [[nodiscard]] Part without_evidence() const;
  [[nodiscard]] Part if_on_cpu() const;

  State state_ = State::undecided;
  Nanos since_ = 0;
  Nanos known_until_ = 0;
  OffCpu off_;
  Nanos last_own_event_ = 0;
  Nanos switched_out_ = 0;
  Nanos start_ = 0;
  TimeRange range_;
  Totals in_range_;
};

}  // namespace tacho
