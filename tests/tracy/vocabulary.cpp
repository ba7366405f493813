// Uses the macros that Tacho has for Tracy's ideas. Its argument names the part to run.
#include <chrono>
#include <string>
#include <tacho/tacho.hpp>
#include <thread>

static void rename_scopes() {
  TRACE_RENAME("no scope is open");
  TRACE_SCOPE("outer");
  {
    TRACE_SCOPE("early");
    { TRACE_SCOPE("child"); }
    TRACE_RENAME("replaced");
    TRACE_RENAME(tacho::dynamic(std::string("early renamed")));
  }
  {
    TRACE_SCOPE("late");
    tacho::flush();
    TRACE_RENAME("late renamed");
  }
  {
    TRACE_SCOPE_IN("hidden", "filtered");
    TRACE_RENAME("filtered renamed");
  }
  TRACE_FIBER_ENTER(1);
  TRACE_BEGIN("parked");
  TRACE_FIBER_LEAVE();
  TRACE_SCOPE("scheduler");
  TRACE_FIBER_ENTER(1);
  TRACE_RENAME("parked renamed");
  TRACE_END();
  TRACE_FIBER_LEAVE();
}

static void frames(int frame_ms, int gap_ms) {
  TRACE_FRAME_END("audio");
  for (int frame = 0; frame < 2; ++frame) {
    TRACE_FRAME("audio", "number", frame);
    std::this_thread::sleep_for(std::chrono::milliseconds(frame_ms));
    TRACE_FRAME_END("audio");
    std::this_thread::sleep_for(std::chrono::milliseconds(frame == 0 ? gap_ms : 0));
  }
}

extern "C" __attribute__((noinline)) void with_stack() { TRACE_STACK(8); }

static void others() {
  TRACE_MESSAGE("warning", std::string("disk is slow"), "disk", 2);
  with_stack();
  TRACE_ALLOC("arena", 1, 10);
  TRACE_ALLOC("heap", 1, 5);
  TRACE_FREE_ALL("arena");
}

int main(int count, char** arguments) {
  const std::string part = count > 1 ? arguments[1] : "";
  if (part == "rename") rename_scopes();
  if (part == "long gap") frames(0, 700);
  if (part == "long frames") frames(30, 0);
  if (part == "others") others();
}
