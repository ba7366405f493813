// A lock that costs one atomic operation, where a Mutex costs two. Its waiters poll, so it suits only short holds.
#pragma once

#include <atomic>

#include "platform/sync.hpp"

namespace tacho {

using ShortMutex = std::atomic<bool>;  // publishes all that its holder wrote

// Like TimedLock, it gives up if the holder has crashed. Test it before use.
class ShortLock {
 public:
  explicit ShortLock(ShortMutex& mutex) : mutex_(try_lock(mutex) || wait_for(mutex) ? &mutex : nullptr) {}
  ShortLock(const ShortLock&) = delete;
  ShortLock& operator=(const ShortLock&) = delete;
  ~ShortLock() {
    if (mutex_ != nullptr) mutex_->store(false, std::memory_order_release);
  }

  explicit operator bool() const { return mutex_ != nullptr; }

 private:
  static bool try_lock(ShortMutex& mutex) { return !mutex.exchange(true, std::memory_order_acquire); }

  // It sleeps at last, so that a holder of lower priority gets the CPU.
  static bool wait_for(ShortMutex& mutex) {
    constexpr int kSpins = 4000;
    constexpr std::int64_t kSleep = 20'000;
    const ErrnoKept kept;
    for (Timeout timeout(Mutex::kDefaultTimeout); !timeout.expired(); sleep_for(kSleep)) {
      for (int spin = 0; spin < kSpins; ++spin) {
        if (!mutex.load(std::memory_order_relaxed) && try_lock(mutex)) return true;
      }
    }
    return false;
  }

  ShortMutex* mutex_;
};

}  // namespace tacho
