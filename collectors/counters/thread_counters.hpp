// A thread reads its own counters. Each system has its own implementation, all of which a signal handler may call.
#pragma once

#include <cstdint>

#include "collectors/common/own_totals.hpp"
#include "collectors/counters/counter_plan.hpp"

namespace tacho {

// Adds a counter that is not one of the thread's own totals to the plan. Returns why it cannot be had, or nothing.
Message plan_event(const CounterRequest& request, CounterPlan& plan);

struct Trial {
  int error;  // an errno, or 0
  bool ran;
};
Trial try_bundle(const CounterPlan& plan, const CounterPlan::Bundle& bundle);

// One thread's events for the bundles of a plan. All zeroes is one that has none.
//
// Their descriptors are in the program's table, which may close them and give their numbers to its own files. So they
// take high numbers, and at most a quarter of the limit, and each is known again before it is used. Events that can be
// read in user space keep no descriptor.
class ThreadEvents {
 public:
  // On the thread itself, with signals blocked. Returns why it failed, or nothing.
  Message open(const CounterPlan& plan);
  // From any thread, once its own no longer reads.
  void close();
  // The same, from a thread that may have descriptors of its own. The next open() closes them.
  void abandon();

  // Fills the bundles' words of a reading. Returns the counters that could not be read.
  CounterMask read(const CounterPlan& plan, Word* into);
  // The program has closed a descriptor, so they are worth opening again.
  [[nodiscard]] bool were_closed() const { return were_closed_; }

  // Closes those of all threads, but for any that is being read just now.
  static void close_all();
  static void close_all_in_forked_child();

 private:
  std::uint32_t slot_;
  std::uint64_t ticket_;    // 0 if it has no slot
  std::uint32_t failures_;  // in a row, to take the slot
  bool were_closed_;
};

}  // namespace tacho
