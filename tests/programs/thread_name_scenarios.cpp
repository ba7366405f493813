// Threads that get a new name from the OS after their first event.
#include <pthread.h>

#include <atomic>
#include <tacho/tacho.hpp>
#include <thread>

#include "tests/programs/scenario.hpp"

// With an argument, it takes a snapshot there.
SCENARIO(threads_renamed) {
  static std::atomic<int> started = 0;
  static std::atomic<bool> renamed = false;
  const auto start = [] {
    TRACE_INSTANT("started");
    ++started;
    while (!renamed) std::this_thread::yield();
  };
  std::thread self([&] {
    start();
    pthread_setname_np(pthread_self(), "self-named");
  });
  std::thread other(start);
  std::thread alive([start] {
    start();
    scenario::hang();
  });
  while (started < 3) std::this_thread::yield();
  tacho::flush();
  pthread_setname_np(other.native_handle(), "parent-named");
  pthread_setname_np(alive.native_handle(), "still-alive");
  renamed = true;
  self.join();
  other.join();
  alive.detach();
  return arguments.empty() || tacho::snapshot(arguments[0]) ? 0 : 1;
}
