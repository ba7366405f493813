// Decides when a thread is checked, so that every wait of 20 ms is caught at little cost. It makes no system call.
//
// A thread's last event is free to read, its CPU clock costs a microsecond, and an inspection tens of them. A thread is
// inspected once it has been quiet for its *threshold*, if two readings of its clock show that it has not run:
//
//     last event        first reading, anywhere in here      second reading, and the inspection
//     |-----------------|===========================|--------|
//     0                 6                           15       18 ms, at the lowest threshold
//
// The threshold is just under 20 ms. Where waiting is routine, which is outside any scope, it rises to a multiple of
// the thread's usual wait. It does so for all threads while the budget is low.
#pragma once

#include <cstdint>
#include <optional>

#include "collectors/common/tasks.hpp"
#include "formats/time.hpp"

namespace tacho {

// The lowest threshold. By default it leaves the writer 2 ms to wake up before a wait of 20 ms is over.
constexpr Nanos lowest_threshold(Nanos shortest_stall) { return shortest_stall - shortest_stall / 10; }
constexpr Nanos kStallThreshold = lowest_threshold(20 * kMillisecond);
// The highest threshold. A wait that reaches it is recorded however usual it is, since it may be a hang.
constexpr Nanos kHangThreshold = kSecond;
// A thread must be seen not to run for at least this fraction of its threshold: 3 ms of 18.
constexpr Nanos kConfirmationDivisor = 6;
// The longest time between two checks of the threads' last events while the program is recording.
constexpr Nanos check_interval(Nanos lowest = kStallThreshold) { return lowest - lowest / kConfirmationDivisor; }

// CPU time that may be spent, which grows back at a fixed share of one CPU: a token bucket.
class CpuBudget {
 public:
  static constexpr Nanos kCapacity = 8 * kMillisecond;

  // The budget grows by the elapsed time divided by `divisor`.
  explicit CpuBudget(Nanos divisor) : divisor_(divisor) {}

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

// The members have no initialisers, which would touch every page of a large table. Zeroes mean that nothing is known.
struct WatchedThread {
  // The thread has recorded an event at `time`. At `last_check` it had not yet.
  void note_event(Nanos time, Nanos last_check);

  // Takes a reading of its CPU clock. Returns for how long the thread has run since the one before.
  Nanos note_cpu_time(Nanos reading, Nanos now);

  // An inspection has found it running or waiting for a CPU.
  void note_not_blocked(Nanos now);

  // `shortage` comes from the CpuBudget. `slow_interval` is the lowest threshold for a thread that records no events.
  [[nodiscard]] Nanos threshold(double shortage, Nanos slow_interval, Nanos lowest = kStallThreshold) const;

  // The next reading of the thread's clock may be taken at `from`, and should be taken no later than `by`.
  struct Step {
    Nanos from;
    Nanos by;
    bool inspects;  // an inspection follows if the clock has not moved
  };
  [[nodiscard]] Step next_step(Nanos threshold, Nanos lowest = kStallThreshold) const;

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
  Nanos still_from;  // when `cpu_time` was first seen; 0 if the thread has run since

  std::uint32_t stall;       // the number of its RecordedStall, from 1; 0 if it is in none
  Nanos last_stall_seen;     // the last time at which it was known to be in a stall that has ended
  std::uint64_t written_in;  // the ActivitySource::generation() in which that was last written
};

}  // namespace tacho
