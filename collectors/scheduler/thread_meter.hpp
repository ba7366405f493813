// THREAD_TIMES: how a thread finds out, from its own totals, for how long it has been off the CPU and why.
//
// The thread takes a reading at its first event after a short window. So a longer wait is always read by the event that
// follows it, and a burst of events costs one reading a window. A signal handler may call all of this: a reading that
// it interrupts only counts some time twice, and the reader gives no gap more time than it has.
#pragma once

#include <array>
#include <span>

#include "collectors/common/own_totals.hpp"
#include "formats/buffer/records.hpp"
#include "formats/site.hpp"

namespace tacho {

// What this machine's totals can tell, and how often they may be read.
struct MeterPlan {
  // Tries them on the calling thread.
  static MeterPlan of_this_machine();

  // The site of the `thread_usage` events, as docs/format.md describes them.
  [[nodiscard]] SiteDescription site() const;
  // Writes the `thread_times` about record.
  void describe(ByteWriter& out) const;

  bool splits = false;           // waiting for a CPU is told from being blocked, and page faults are counted
  bool clock_is_coarse = false;  // the thread's CPU clock moves only at a tick
  Nanos tick = 0;
  Nanos window = 0;
};

// All zeroes is one that has not started.
class ThreadMeter {
 public:
  static constexpr std::size_t kMostFields = 8;
  using Fields = std::array<Word, kMostFields>;

  // Forgets the last reading, so that the next one has nothing to report.
  void restart() { last_ = {}; }
  // On a thread of the program.
  void stop() { waiting_.close(); }

  // The time from which an event should be preceded by a reading.
  [[nodiscard]] Nanos due(const MeterPlan& plan) const { return last_.time + plan.window; }

  // Returns the fields of a `thread_usage` event. There are none if the thread has run throughout with no page fault.
  // The event that follows must get its time after this, since the thread may be preempted in here.
  std::span<const Word> read(const MeterPlan& plan, Fields& room);
  // Takes the last reading back, since its event could not be written.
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
    bool rough;  // the thread has been switched out, and only `usage` was read
  };

  std::optional<Totals> read_totals(const MeterPlan& plan, Nanos now);
  void read_waiting(Totals& into);
  Fields difference(const Totals& last, const Totals& now);

  Totals last_;
  Totals before_last_;
  Nanos reported_before_last_;
  Nanos reported_waiting_;  // the part of the waiting time that events have given out
  Nanos last_exact_;        // when a reading after a switch was last not rough
  Nanos credit_;            // time that exact readings may still take
  WaitingTimeReader waiting_;
};

}  // namespace tacho
