// Decides when a thread is looked at, so that a wait of 20 ms is caught and watching stays cheap. It makes no system
// call.
//
// A thread's last event is free to read, its CPU clock costs a microsecond, and an inspection tens of them. A thread is
// inspected once it has been quiet for its *threshold*, if two readings of its clock show that it has not run:
//
//     last event        first reading, anywhere in here      second reading, and the inspection
//     |-----------------|===========================|--------|
//     0                 6                           15       18 ms, at the lowest threshold
//
// The threshold is just under 20 ms. It rises to a multiple of the thread's usual wait where waiting is its routine:
// outside any scope, and for all threads while the budget is low.
#pragma once

#include <cstdint>
#include <optional>

#include "collectors/common/tasks.hpp"
#include "formats/time.hpp"

namespace tacho {

// The lowest threshold. It leaves the writer 2 ms to wake up before a wait of 20 ms is over.
constexpr Nanos kStallThreshold = 18 * kMillisecond;
// The highest. A wait that reaches it is recorded however usual it is, since it may be a hang.
constexpr Nanos kHangThreshold = kSecond;
// The longest time between two looks at the threads' last events while the program is recording any.
constexpr Nanos kLookInterval = kStallThreshold - kStallThreshold / 6;

// CPU time that may be spent, which grows back at a fixed share of one CPU: a token bucket.
class CpuAllowance {
 public:
  static constexpr Nanos kCapacity = 8 * kMillisecond;

  // It gains one part in `divisor` of the time that passes.
  explicit CpuAllowance(Nanos divisor) : divisor_(divisor) {}

  void refill(Nanos now);
  void spend(Nanos cost) { balance_ -= cost; }

  [[nodiscard]] bool is_spent() const { return balance_ <= 0; }
  // 0 while at least half of it is left, rising to 1 when it is spent.
  [[nodiscard]] double shortage() const;

 private:
  Nanos divisor_;
  Nanos balance_ = kCapacity;
  Nanos refilled_ = 0;
};

// No initialisers: they would touch every page of a table of these. All zeroes is a thread of which nothing is known.
struct WatchedThread {
  // The thread has recorded an event at `time`. At `last_look` it had not yet.
  void note_event(Nanos time, Nanos last_look);

  // Takes a reading of its CPU clock. Returns for how long the thread has run since the one before.
  Nanos note_cpu_time(Nanos reading, Nanos now);

  // An inspection has found it running or waiting for a CPU.
  void note_not_blocked(Nanos now);

  // `shortage` is the budget's, and `slow_interval` the least threshold of a thread without events.
  [[nodiscard]] Nanos threshold(double shortage, Nanos slow_interval) const;

  // The next reading of its clock may be taken from one time on, and should be by the other.
  struct Step {
    Nanos from;
    Nanos by;
    bool inspects;  // an inspection follows if the clock has not moved
  };
  [[nodiscard]] Step next_step(Nanos threshold) const;

  Task task;
  bool has_events;
  bool in_scope;
  bool holds_mutex;  // that a stalled thread waits for
  bool is_ours;      // it is one of Tacho's, and is left alone
  bool is_named;     // the trace has its name

  Nanos last_event;
  Nanos quiet_since;  // its present wait, if it is in one, began no earlier
  Nanos usual_wait;
  Nanos cpu_time;
  Nanos read_at;     // when `cpu_time` was last known to be right; 0 if it has never been read
  Nanos still_from;  // when it was first read, if the thread has not run since; or 0

  std::uint32_t stall;      // the number of its RecordedStall, from 1; 0 if it is in none
  std::uint64_t stated_in;  // the generation in which that was last written
};

}  // namespace tacho
