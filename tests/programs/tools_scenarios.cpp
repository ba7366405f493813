// Programs for the tests of the tacho command.
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdlib>
#include <iostream>
#include <tacho/tacho.hpp>
#include <thread>

#include "tests/programs/scenario.hpp"

namespace {

void limit_core(rlim_t size) {
  rlimit limit{};
  getrlimit(RLIMIT_CORE, &limit);
  limit.rlim_cur = std::min(size, limit.rlim_max);
  setrlimit(RLIMIT_CORE, &limit);
}

[[gnu::noinline]] void give_up() {
  TRACE_SCOPE("doomed", "attempt", 3);
  std::abort();
}

}  // namespace

// Ends inside "main", after 100 "step"s, in the way that the argument names.
SCENARIO(tools_end) {
  const std::string& how = arguments.at(0);
  if (how == "exit" && chdir("/") != 0) return 1;
  limit_core(how == "core" ? RLIM_INFINITY : 0);
  TRACE_SCOPE("main");
  for (int i = 0; i < 100; ++i) {
    TRACE_SCOPE("step");
  }
  scenario::say("stepped");
  if (how == "core") std::signal(SIGABRT, SIG_DFL);
  if (how == "core" || how == "abort") give_up();
  if (how == "kill") std::raise(SIGKILL);
  if (how == "hang") scenario::hang();
  return 7;
}

// Records an instant named after each line of its input.
SCENARIO(tools_echo) {
  TRACE_INSTANT("first");
  scenario::say("ready");
  for (std::string line; std::getline(std::cin, line);) {
    TRACE_INSTANT(tacho::dynamic(line));
    scenario::say("saw " + line);
  }
  return 0;
}

SCENARIO(tools_nap) {
  const auto nap = [] {
    for (int i = 0; i < 20; ++i) {
      TRACE_SCOPE("nap");
      scenario::burn(std::chrono::microseconds(200));
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  };
  TRACE_SCOPE("main");
  std::thread other(nap);
  nap();
  other.join();
  return 0;
}
