// Windows gives a thread no hardware counters.
#include "collectors/counters/thread_counters.hpp"

namespace tacho {

Message plan_event(const CounterRequest& /*request*/, CounterPlan& /*plan*/) {
  return Message::of("Windows gives a thread no way to read it");
}

// No plan has a bundle on Windows, so these functions have nothing to do.
BundleTrial try_bundle(const CounterPlan& /*plan*/, const CounterPlan::Bundle& /*bundle*/) { return {0, false}; }
Message ThreadEvents::open(const CounterPlan& /*plan*/) { return {}; }
void ThreadEvents::abandon() { close(); }
void ThreadEvents::close() {}
CounterMask ThreadEvents::read(const CounterPlan& plan, Word* /*into*/) { return plan.in_bundles; }
void ThreadEvents::close_all() {}
void ThreadEvents::close_all_in_forked_child() {}

}  // namespace tacho
