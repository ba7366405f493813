// Scopes whose begins and ends do not pair up.
#include <functional>
#include <map>
#include <tacho/tacho.hpp>
#include <thread>

#include "tests/programs/scenario.hpp"

extern "C" void jump_in_c(int which, int rounds);

namespace {

void begin_left_open() {
  TRACE_SCOPE_IN("middle", "middle");
  TRACE_BEGIN("open");
  TRACE_BEGIN_IN("script", "inner", "line", 7);
}

void surplus_end() {
  TRACE_SCOPE_IN("middle", "middle");
  TRACE_END();
  TRACE_INSTANT("inside");
}

void begin_and_end_in_callees() {
  [] { TRACE_BEGIN("manual"); }();
  { TRACE_SCOPE("block"); }
  [] { TRACE_END(); }();
}

void left_open_in_pause() {
  TRACE_SCOPE("middle");
  tacho::pause();
  TRACE_BEGIN("paused");
  tacho::resume();
  TRACE_BEGIN("open");
}

void left_open_in_fiber() {
  TRACE_FIBER_ENTER(1);
  begin_left_open();
  TRACE_INSTANT("inside");
  TRACE_FIBER_LEAVE();
}

// The fiber goes to another thread and comes back, with a scope left open in each of its turns here.
void left_open_across_turns() {
  const auto yield = [] {
    TRACE_FIBER_LEAVE();
    std::thread([] {
      TRACE_FIBER_ENTER(1);
      TRACE_FIBER_LEAVE();
    }).join();
    TRACE_FIBER_ENTER(1);
  };
  TRACE_FIBER_ENTER(1);
  {
    TRACE_SCOPE("task");
    {
      TRACE_SCOPE_IN("middle", "middle");
      TRACE_BEGIN("first");
      yield();
      TRACE_BEGIN("second");
      yield();
      TRACE_BEGIN("third");
    }
    TRACE_INSTANT("inside");
  }
  TRACE_FIBER_LEAVE();
}

void surplus_end_across_turns() {
  TRACE_FIBER_ENTER(1);
  {
    TRACE_SCOPE("task");
    TRACE_BEGIN("manual");
    TRACE_FIBER_LEAVE();
    TRACE_FIBER_ENTER(1);
    TRACE_END();
    TRACE_END();
    TRACE_INSTANT("inside");
  }
  TRACE_FIBER_LEAVE();
}

void fiber_entered_in_scope() {
  {
    TRACE_SCOPE("switch");
    TRACE_FIBER_ENTER(1);
  }
  { TRACE_SCOPE("task"); }
  TRACE_FIBER_LEAVE();
}

void recurse(int levels) {
  TRACE_SCOPE("level");
  if (levels > 1) recurse(levels - 1);
  TRACE_BEGIN("open");
}

}  // namespace

SCENARIO(unpaired) {
  const std::map<std::string, std::function<void()>> ways = {{"begin_left_open", begin_left_open},
                                                             {"surplus_end", surplus_end},
                                                             {"begin_and_end_in_callees", begin_and_end_in_callees},
                                                             {"left_open_in_pause", left_open_in_pause},
                                                             {"left_open_in_fiber", left_open_in_fiber},
                                                             {"left_open_across_turns", left_open_across_turns},
                                                             {"surplus_end_across_turns", surplus_end_across_turns},
                                                             {"fiber_entered_in_scope", fiber_entered_in_scope},
                                                             {"longjmp", [] { jump_in_c(0, 1); }},
                                                             {"longjmp_to_manual_end", [] { jump_in_c(1, 1); }},
                                                             {"deep", [] { recurse(600); }}};
  // The second round takes the hot path.
  for (int round = 0; round < 2; ++round) {
    TRACE_SCOPE("outer");
    ways.at(arguments.at(0))();
    TRACE_INSTANT("last");
  }
  return 0;
}

SCENARIO(longjmp_outside_scopes) {
  jump_in_c(2, 20'000);
  TRACE_SCOPE("after");
  return 0;
}

SCENARIO(scope_of_earlier_recording) {
  {
    TRACE_SCOPE("earlier");
    tacho::stop();
    if (!tacho::start(arguments.at(0))) return 1;
    TRACE_BEGIN("manual");
  }
  TRACE_INSTANT("inside");
  TRACE_END();
  return 0;
}

SCENARIO(slow_scope_left_open) {
  TRACE_SCOPE("outer");
  TRACE_BEGIN("open");
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  TRACE_INSTANT("inside");
  return 0;
}
