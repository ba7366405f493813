// The readings at the begins of a thread's open counted scopes, and what the counters have gained at their ends.
//
// What Tacho itself does inside a scope is taken out of every count but the clocks, which go with the scope's duration:
// the slow path by a reading on each side of it, and the readings by their least cost, measured when the thread starts.
//
// Signals are not blocked here. A handler leaves the stack as it found it, and a reading that it overtakes is repeated.
// One that forks leaves the child zeroes here and in the plan, so pointers are loaded once.
#pragma once

#include <array>
#include <cstdint>

#include "collectors/counters/thread_counters.hpp"

namespace tacho {

// Zeroed memory is a valid object that has no plan yet. It is large, and most of it is never touched.
class CountedScopes {
 public:
  using Fields = std::array<Word, CounterPlan::kMostFields>;

  // Null if there is no memory. A forked child sees zeroes in its place.
  static CountedScopes* create();

  [[nodiscard]] bool needs_preparing() const;
  [[nodiscard]] bool has_lost_events() const { return events_.were_closed(); }
  // Call these two with signals blocked. prepare() returns why the thread's perf events did not open, or nothing.
  Message prepare(const CounterPlan& plan);
  void reset();
  // Call this before reset() on a thread that does not share the program's descriptor table.
  void abandon_events() { events_.abandon(); }

  // Whether a signal handler has interrupted a reading, which will go on using the plan.
  [[nodiscard]] bool is_reading() const { return reading_ != 0; }

  // Reads the counters last of all, and keeps `mark` with them. False if too many scopes are open.
  bool push(std::uint32_t mark);
  // Reads them first of all, and writes the fields of a `reading` event. Returns how many there are.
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
  // Returns the innermost frame, with the counters that it or `now` lacks in its head. Null if there is none.
  Word* read_against_top(const CounterPlan& plan, Word* now);
  void measure_costs();

  const CounterPlan* plan_;
  std::size_t frame_words_;
  std::size_t size_;     // of the frames
  std::size_t touched_;  // a store below this takes no page fault
  std::uint32_t reading_;
  std::uint32_t readings_;
  Word opening_;  // counts up when the events are opened, and start again from 0
  ThreadEvents events_;
  std::array<std::array<Word, kMostCounters>, 2> costs_;  // by Edge: what one reading itself adds to each counter
  std::array<Word, kMostCounters> last_;
  CounterPlan::Reading own_;  // Tacho's share so far
  std::array<Word, 64 << 10> frames_;
};

}  // namespace tacho
