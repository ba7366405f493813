// The readings at the begins of a thread's open counted scopes, and what the counters have gained at their ends.
//
// Tacho's own work inside a scope is subtracted from every count except the clocks, which must match the duration. The
// slow path is measured by a reading on each side. A reading's own cost is the least of a few trials at thread start.
//
// Signals are not blocked here. A handler leaves the stack as it found it, and a reading that it interrupts is
// repeated. If a handler forks, the child sees zeroes here and in the plan, so each pointer is loaded only once.
#pragma once

#include <array>
#include <cstdint>

#include "collectors/counters/thread_counters.hpp"

namespace tacho {

// Zeroed memory is a valid object that has no plan yet. It is large, and most of it is never touched.
class CountedScopes {
 public:
  using Fields = std::array<Word, CounterPlan::kMostFields>;

  // Returns null if there is no memory. A forked child sees zeroes in place of the object.
  static CountedScopes* create();

  [[nodiscard]] bool needs_preparing() const;
  [[nodiscard]] bool has_lost_events() const { return events_.were_closed(); }
  // Call prepare() and reset() with signals blocked. prepare() returns why the perf events did not open, or nothing.
  Message prepare(const CounterPlan& plan);
  void reset();
  // Call this before reset() on a thread that does not share the program's descriptor table.
  void abandon_events() { events_.abandon(); }

  // Whether a signal handler has interrupted a reading, which will go on using the plan.
  [[nodiscard]] bool is_reading() const { return reading_ != 0; }

  // Opens a counted scope, reading the counters as its last step. Returns false if too many scopes are open.
  bool push(std::uint32_t mark);
  // Closes it, reading the counters as its first step. Writes a `reading` event's fields, and returns their number.
  std::size_t pop(Fields& fields);
  void drop();
  // The mark that the innermost push() was given; 0 if there is none.
  [[nodiscard]] std::uint32_t mark() const;

  // Call these around the slow path, with signals blocked, to keep its work out of the open scopes' counts.
  [[nodiscard]] bool begin_own_work() { return size_ != 0 && push(0); }
  void end_own_work();

 private:
  enum Edge { kBegin, kEnd };

  // The first words of a frame. A reading of the counters follows them.
  enum : std::size_t { kMark, kOpening, kUnread, kHead };

  CounterMask read(const CounterPlan& plan, Edge edge, Word* into);
  // Reads the counters into `now`. Returns the innermost frame, with kUnread updated, or null if there is none.
  Word* read_against_top(const CounterPlan& plan, Word* now);
  void measure_costs();

  const CounterPlan* plan_;
  std::size_t frame_words_;
  std::size_t size_;     // the words of `frames_` in use
  std::size_t touched_;  // a store below this takes no page fault
  std::uint32_t reading_;
  std::uint32_t readings_;
  Word opening_;  // how often the events have been opened, each time with counts from 0
  ThreadEvents events_;
  std::array<std::array<Word, kMostCounters>, 2> costs_;  // by Edge: what one reading itself adds to each counter
  std::array<Word, kMostCounters> last_;
  CounterPlan::Reading own_;  // what Tacho's own work has added to each counter so far
  std::array<Word, 64 << 10> frames_;
};

}  // namespace tacho
