// How other threads wake, hurry and suspend a recording's writer. A signal handler may call all of this.
#pragma once

#include <atomic>

#include "platform/clock.hpp"
#include "platform/sync.hpp"
#include "sdk/session/doorbell.hpp"

namespace tacho {

class WriterControl {
 public:
  // If this is false, the recording threads do the writer's work themselves.
  [[nodiscard]] bool has_thread() const { return has_thread_; }
  void set_has_thread(bool has_thread) { has_thread_ = has_thread; }

  // Asks the writer to free blocks now, even if they do not fill a chunk.
  void hurry() {
    if (!hurried) hurried = true;
    doorbell.ring();
  }

  // The writer thread sleeps while the program's own crash handler runs, since such a handler may assume that no other
  // thread runs: Redis's handler overwrites and restores all anonymous memory. Once a program has survived a fault, as
  // one with a garbage collector does all the time, the writer is not suspended again.
  void suspend_for_crash_handler() {
    if (!has_thread() || survived_fault_) return;
    suspended_until_ = monotonic_now() + kLongestSuspension;
    doorbell.ring();
    for (Timeout waiting(kSuspendTimeout); !is_suspended_ && !waiting.expired();) sleep_for(50 * kMicrosecond);
  }
  void resume_after_crash_handler() {
    survived_fault_ = true;
    if (suspended_until_.exchange(0) != 0) doorbell.ring();
  }

  // Puts the writer thread to sleep until it is woken, a descriptor is readable or the time is up.
  void wait(Nanos timeout, std::span<const int> descriptors) {
    if (const Nanos until = suspended_until_; until == 0) {
      doorbell.wait(timeout, descriptors);
    } else if (const Nanos left = until - monotonic_now(); left <= 0) {
      resume_after_crash_handler();
    } else {
      is_suspended_ = true;
      doorbell.wait(left, {});
      is_suspended_ = false;
    }
  }

  Doorbell doorbell;
  std::atomic<bool> hurried = false;
  std::atomic<Nanos> next_work = 0;  // without a thread: when a recording thread should next do the work

 private:
  // A handler may jump out instead of returning, on a thread that never records again.
  static constexpr Nanos kLongestSuspension = 10 * kSecond;
  static constexpr Nanos kSuspendTimeout = 200 * kMillisecond;

  std::atomic<bool> has_thread_ = false;
  std::atomic<Nanos> suspended_until_ = 0;    // 0 if no suspension is wanted
  std::atomic<bool> is_suspended_ = false;    // publishes that the writer has stopped using memory
  std::atomic<bool> survived_fault_ = false;  // publishes nothing
};

}  // namespace tacho
