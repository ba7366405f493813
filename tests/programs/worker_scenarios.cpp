// Programs whose processes cannot remove their own buffers.
#include <tacho/tacho.hpp>

#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <thread>

#include "tests/programs/scenario.hpp"

namespace {

__attribute__((noinline)) void record_and_leave() {
  TRACE_INSTANT("child");
  _exit(0);
}

}  // namespace

// COUNT records|silent [waits]: runs workers that leave by _exit(), one after another. The parent records or not.
SCENARIO(short_lived_workers) {
  if (arguments.at(1) == "records") TRACE_INSTANT("parent");
  for (int left = std::stoi(arguments.at(0)); left > 0; --left) {
    const pid_t child = fork();
    if (child == 0) record_and_leave();
    if (int status = 1; waitpid(child, &status, 0) != child || status != 0) return 1;
  }
  scenario::say("done");
  if (arguments.size() > 2) scenario::await_line();
  return 0;
}

SCENARIO(first_event_after_vfork) {
  if (vfork() == 0) record_and_leave();  // NOLINT(bugprone-*)
  wait(nullptr);
  TRACE_INSTANT("parent");
  return 0;
}

// setuid|chroot
SCENARIO(loses_access_to_buffer) {
  for (int i = 0; i < 500'000; ++i) TRACE_INSTANT("before", "i", i);
  const bool changed = arguments.at(0) == "chroot" ? chroot(".") == 0 : setgid(65534) == 0 && setuid(65534) == 0;
  TRACE_INSTANT("after");
  return changed ? 0 : 1;
}

// Two threads count until a line comes. Then it prints how far they got, and hangs.
SCENARIO(counts_until_told) {
  std::atomic<bool> going = true;
  std::atomic<std::uint64_t> counted = 0;
  const auto count = [&] {
    std::uint64_t own = 0;
    for (; going; ++own) {
      TRACE_SCOPE("step");
      if (own % 200 == 0) usleep(1000);
    }
    counted += own;
  };
  TRACE_SCOPE("main");
  std::thread first(count);
  std::thread second(count);
  scenario::say("counting");
  scenario::await_line();
  going = false;
  first.join();
  second.join();
  scenario::say(std::to_string(counted) + " in all");
  scenario::hang();
}
