// A thread reads its own counters. Each system has its own implementation, all of which a signal handler may call.
#pragma once

#include <cstdint>

#include "collectors/common/own_totals.hpp"
#include "collectors/counters/counter_plan.hpp"

namespace tacho {

// One thread's perf events for the bundles of a plan. A zero-filled object is valid, and has none.
//
// The program may close their descriptors and reuse the numbers. So they take high numbers and at most a quarter of the
// limit, and each one's identity is checked before use. Events that can be read in user space keep no descriptor.
class ThreadEvents {
 public:
  // Call this on the owning thread, with signals blocked. Returns why it failed, or an empty message.
  Message open(const CounterPlan& plan);
  // Any thread may call this, once the owning thread has stopped reading.
  void close();
  // Like close(), for a thread that may have another descriptor table. The next open() closes the descriptors.
  void abandon();

  // Fills the bundles' words of a reading. Returns the counters that could not be read.
  CounterMask read(const CounterPlan& plan, Word* into);
  // Whether the program has closed one of the descriptors, so that the events should be opened again.
  [[nodiscard]] bool were_closed() const { return were_closed_; }

  // Closes the events of all threads, except any that are being read at this moment.
  static void close_all();
  static void close_all_in_forked_child();

 private:
  std::uint32_t slot_;
  std::uint64_t ticket_;    // 0 if it has no slot
  std::uint32_t failures_;  // how many times in a row read() found the slot in use
  bool were_closed_;
};

}  // namespace tacho
