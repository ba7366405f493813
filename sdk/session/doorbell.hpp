// Lets any thread wake the writer, which waits on descriptors that only it has.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "formats/time.hpp"
#include "platform/file.hpp"

namespace tacho {

class Doorbell {
 public:
  // On the writer's thread. Without descriptors of its own it cannot wait on any, and never sleeps for long.
  void install(bool own_descriptors);
  void uninstall();

  // Returns at once if it has been rung since the last wait.
  void wait(Nanos timeout, std::span<const int> descriptors);

  // Any thread, and signal handlers. A system call only the first time after each wait.
  void ring();

 private:
  File file_;
  File watched_;  // on Windows, one of the program's threads
  std::int32_t pid_ = 0;
  std::atomic<std::uint32_t> tid_ = 0;  // publishes `pid_`
  std::atomic<bool> rung_ = false;      // publishes what was asked for before the ring
};

}  // namespace tacho
