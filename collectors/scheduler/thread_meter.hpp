// THREAD_TIMES: how a thread finds out, from its own totals, for how long it has been off the CPU and why.
//
// A thread takes a reading at its first event after a short window has passed. A longer wait is therefore always
// measured by the event that follows it, and a burst of events costs one reading per window. All of this is
// signal-safe: an interrupted reading only counts some time twice, and the analysis caps each gap at its length.
#pragma once

#include <array>
#include <span>

#include "collectors/common/own_totals.hpp"
#include "formats/buffer/records.hpp"
#include "formats/site.hpp"
#include "platform/clock.hpp"

namespace tacho {

// What this machine's per-thread totals can show, and how often they may be read.
struct MeterPlan {
  using CpuClock = Nanos (*)();

  // Finds out by reading the calling thread's totals.
  static MeterPlan of_this_machine(CpuClock cpu_clock = thread_cpu_time);

  // The site of the `thread_usage` events, as docs/format.md describes them.
  [[nodiscard]] SiteDescription site() const;
  // Writes the `thread_times` about record.
  void describe(ByteWriter& out) const;

  bool splits = false;           // preempted and blocked time can be told apart, and faults are counted
  bool clock_is_coarse = false;  // the thread's CPU clock moves only at a tick
  Nanos tick = 0;
  Nanos window = 0;
};

// A zero-filled ThreadMeter is valid, and has taken no reading yet.
class ThreadMeter {
 public:
  static constexpr std::size_t kMostFields = 8;
  using Fields = std::array<Word, kMostFields>;

  // Forgets the last reading, so that the next one has nothing to report.
  void restart() { last_ = {}; }
  // Call this on one of the program's threads, since the descriptor is in the program's table.
  void stop() { waiting_.close(); }

  // The time from which an event should be preceded by a reading.
  [[nodiscard]] Nanos due(const MeterPlan& plan) const { return last_.time + plan.window; }

  // Returns the fields of a `thread_usage` event. There are none if the thread has run throughout with no page fault.
  // The event that follows must get its time after this, since the thread may be preempted in here.
  std::span<const Word> read(const MeterPlan& plan, Fields& room);
  // Reverts the last reading, because its event could not be written.
  void undo() {
    last_ = before_last_;
    reported_waiting_ = reported_before_last_;
  }

 private:
  struct Totals {
    Nanos time;
    ThreadUsage usage;
    Nanos running;
    Nanos waiting;
    bool knows_waiting;
    bool estimated;  // the thread has been switched out, and only `usage` was read
  };

  std::optional<Totals> read_totals(const MeterPlan& plan, Nanos now);
  void read_waiting(Totals& into);
  Fields difference(const Totals& last, const Totals& now);

  Totals last_;
  Totals before_last_;
  Nanos reported_before_last_;
  Nanos reported_waiting_;  // the part of the waiting time that events have reported
  Nanos last_exact_;        // the time of the last exact reading after a switch
  Nanos credit_;            // the CPU time that exact readings may still use
  WaitingTimeReader waiting_;
};

}  // namespace tacho
