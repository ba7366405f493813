// Keeps the writer thread asleep while the program's own crash handler runs. Such a handler expects the threads that it
// has not stopped to be none: Redis's overwrites and restores all anonymous memory to test it.
//
// A program that survives a fault, as one with a garbage collector or a JIT compiler does all the time, is not held
// again. A signal handler may call all of this.
#pragma once

#include <atomic>

#include "platform/clock.hpp"

namespace tacho {

class WriterHold {
 public:
  // For the thread that has the fault. Each returns whether the writer must be told.
  bool begin() {
    if (!survived_) until_ = monotonic_now() + kLongest;
    return !survived_;
  }
  bool end() {
    survived_ = true;
    return until_.exchange(0) != 0;
  }
  [[nodiscard]] bool writer_is_asleep() const { return asleep_; }

  // For the writer: calls `sleep(Nanos)` if it is held, and returns whether it was.
  template <class Sleep>
  bool sleep_if_held(const Sleep& sleep) {
    const Nanos until = until_;
    if (until == 0) return false;
    const Nanos left = until - monotonic_now();
    if (left <= 0) return !end();
    asleep_ = true;
    sleep(left);
    asleep_ = false;
    return true;
  }

 private:
  // A handler may also jump out, on a thread that never records again.
  static constexpr Nanos kLongest = 10 * kSecond;

  std::atomic<Nanos> until_ = 0;        // 0 if it is not held
  std::atomic<bool> asleep_ = false;    // publishes that the writer has stopped using memory
  std::atomic<bool> survived_ = false;  // publishes nothing
};

}  // namespace tacho
