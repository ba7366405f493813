// Programs for the tests of triggers. Each flush makes the writer look for slow frames, scopes and hangs.
#include <functional>
#include <tacho/tacho.hpp>
#include <thread>

#include "tests/programs/scenario.hpp"

namespace {

void nap(int milliseconds) { std::this_thread::sleep_for(std::chrono::milliseconds(milliseconds)); }

void on_another_thread(const std::function<void()>& work) { std::thread(work).join(); }

void turn_of_fiber(int fiber, const std::function<void()>& work) {
  TRACE_FIBER_ENTER(fiber);
  work();
  TRACE_FIBER_LEAVE();
}

}  // namespace

// One "main" frame lasts 200 ms or more, while "audio" frames go on.
SCENARIO(two_series) {
  for (int i = 0; i < 60; ++i) {
    if (i < 10 || i > 50) TRACE_FRAME("main");
    TRACE_FRAME("audio");
    nap(5);
  }
  return 0;
}

// The main thread's two marks are 600 ms or more apart. Other threads mark the same series in between.
SCENARIO(frames_handed_over) {
  TRACE_FRAME("main");
  for (int i = 0; i < 60; ++i) {
    nap(10);
    on_another_thread([] { TRACE_FRAME("main"); });
  }
  TRACE_FRAME("main");
  return 0;
}

// The slow frame begins on a thread whose events are encoded after those of the thread that ends it.
SCENARIO(slow_frame_across_threads) {
  TRACE_INSTANT("started");
  on_another_thread([] { TRACE_FRAME("main"); });
  nap(60);
  TRACE_FRAME("main");
  return 0;
}

// KIND: a "request" of this kind stays open until a line comes.
SCENARIO(stays_open) {
  const std::string& kind = arguments.at(0);
  TRACE_INSTANT("started");
  if (kind == "late") tacho::trigger("earlier");
  if (kind == "scope" || kind == "late") TRACE_BEGIN("request");
  if (kind == "frame") TRACE_FRAME("request");
  if (kind == "span") TRACE_ASYNC_BEGIN("request", 7);
  if (kind == "fiber") turn_of_fiber(1, [] { TRACE_BEGIN("request"); });
  scenario::await_line();
  if (kind == "scope" || kind == "late") TRACE_END();
  if (kind == "frame") TRACE_FRAME("request");
  if (kind == "span") TRACE_ASYNC_END("request", 7);
  if (kind == "fiber") turn_of_fiber(1, [] { TRACE_END(); });
  return 0;
}

// MILLISECONDS_IN_REQUEST MILLISECONDS_AFTER: the request begins on a thread whose events are encoded last. The scopes
// around it and inside it are parked with it, and one of them is in a category that the test leaves out.
SCENARIO(fiber_request) {
  TRACE_INSTANT("started");
  on_another_thread([] {
    turn_of_fiber(1, [] {
      TRACE_BEGIN("connection");
      TRACE_BEGIN("request");
      TRACE_BEGIN_IN("verbose", "parse");
      TRACE_BEGIN("read");
    });
  });
  turn_of_fiber(1, [] {
    TRACE_END();
    TRACE_END();
  });
  turn_of_fiber(2, [] { TRACE_BEGIN("other"); });
  turn_of_fiber(2, [] { TRACE_END(); });
  turn_of_fiber(1, [&] {
    nap(std::stoi(arguments.at(0)));
    TRACE_END();
  });
  nap(std::stoi(arguments.at(1)));
  tacho::flush();
  turn_of_fiber(1, [] { TRACE_END(); });
  return 0;
}

// Enough turns to fill what holds the fibers' events several times over, and then one slow scope.
SCENARIO(many_fiber_turns) {
  for (int i = 0; i < 200'000; ++i) {
    turn_of_fiber(i % 1000 + 1, [] { TRACE_BEGIN("quick"); });
    turn_of_fiber(i % 1000 + 1, [] { TRACE_END(); });
    if (i % 50'000 == 0) tacho::flush();
  }
  turn_of_fiber(1, [] { TRACE_BEGIN("request"); });
  nap(30);
  turn_of_fiber(1, [] { TRACE_END(); });
  return 0;
}

SCENARIO(frames_around_a_pause) {
  TRACE_FRAME("main");
  tacho::pause();
  nap(700);
  tacho::flush();
  tacho::resume();
  TRACE_FRAME("main");
  return 0;
}

// NAME COUNT: this many scopes of 2 ms or more.
SCENARIO(named_naps) {
  for (int i = 0; i < std::stoi(arguments.at(1)); ++i) {
    TRACE_SCOPE(tacho::dynamic(arguments.at(0)));
    nap(2);
  }
  return 0;
}
