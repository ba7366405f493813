// Programs whose reports have one right answer that is easy to get wrong.
#include <unistd.h>

#include <cstdio>
#include <tacho/tacho.hpp>
#include <thread>

#include "tests/programs/scenario.hpp"

// The first fiber takes a lock and yields, and the others then wait for it. The arguments are the number of fibers, and
// "moving" if they resume on another thread.
SCENARIO(fibers_wait_for_lock) {
  const int fibers = std::stoi(arguments.at(0));
  for (int fiber = 1; fiber <= fibers; ++fiber) {
    TRACE_FIBER_ENTER(fiber);
    if (fiber == 1) {
      TRACE_BEGIN("holding");
      TRACE_LOCK_ACQUIRED("door", 1);
    } else {
      TRACE_BEGIN("wanting");
      TRACE_LOCK_WAIT("door", 1);
    }
    TRACE_FIBER_LEAVE();
  }
  const auto resume_each = [fibers] {
    for (int fiber = 1; fiber <= fibers; ++fiber) {
      TRACE_FIBER_ENTER(fiber);
      if (fiber == 1) {
        usleep(30'000);
      } else {
        TRACE_LOCK_ACQUIRED("door", 1);
      }
      TRACE_LOCK_RELEASED("door", 1);
      TRACE_END();
      TRACE_FIBER_LEAVE();
    }
  };
  arguments.at(1) == "moving" ? std::thread(resume_each).join() : resume_each();
  return 0;
}

// With the argument "enclosed", a scope ends around each of them.
SCENARIO(begins_without_ends) {
  const auto parse = [](int round) {
    TRACE_BEGIN("parse");
    if (round % 3 != 0) TRACE_END();
  };
  for (int round = 0; round < 30; ++round) {
    if (arguments.at(0) == "enclosed") {
      TRACE_SCOPE("request");
      parse(round);
    } else {
      parse(round);
    }
  }
  return 0;
}

// Records a thousand scopes, and again for each byte of its input.
SCENARIO(records_on_request) {
  int round = 0;
  do {
    for (int i = 0; i < 1000; ++i) {
      TRACE_SCOPE("step");
    }
    std::printf("round %d\n", ++round);
    std::fflush(stdout);
  } while (std::getchar() == '+');
  return 0;
}
