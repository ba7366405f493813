// Lets any thread wake the writer, which sleeps in poll() on descriptors that are in its own private table.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "formats/time.hpp"
#include "platform/file.hpp"

namespace tacho {

class Doorbell {
 public:
  // Call these on the writer's thread. If that has no descriptor table of its own, wait() cannot watch descriptors, and
  // returns every 10 ms instead.
  void install(bool own_descriptors);
  void uninstall();

  // Returns at once if it has been rung since the last wait.
  void wait(Nanos timeout, std::span<const int> descriptors);

  // Wakes the writer. Any thread or signal handler may call it. Only the first call after each wait makes a system
  // call.
  void ring();

 private:
  File file_;
  File watched_;  // on Windows, one of the program's threads
  std::int32_t pid_ = 0;
  std::atomic<std::uint32_t> tid_ = 0;  // publishes `pid_`
  std::atomic<bool> rung_ = false;      // publishes what was asked for before the ring
};

}  // namespace tacho
