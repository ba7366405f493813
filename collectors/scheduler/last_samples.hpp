// An ending thread's totals go with it, so it reads them itself and leaves them here for the collector.
#pragma once

#include <array>
#include <span>

#include "collectors/common/thread_table.hpp"
#include "platform/sync.hpp"

namespace tacho {

class LastSamples {
 public:
  // Returns whether they should be taken soon.
  bool leave(const ThreadSample& sample) {
    const TimedLock held(mutex_);
    if (!held || count_ == kCapacity) return true;
    samples_[filling_][count_++] = sample;
    return count_ == kCapacity / 16;
  }

  // Valid until the next call.
  std::span<const ThreadSample> take() {
    const TimedLock held(mutex_);
    if (!held) return {};
    filling_ ^= 1;
    return std::span(samples_[filling_ ^ 1]).first(std::exchange(count_, 0));
  }

 private:
  static constexpr std::size_t kCapacity = 8192;

  Mutex mutex_;  // takes no other lock
  std::size_t count_ = 0;
  std::size_t filling_ = 0;
  std::array<std::array<ThreadSample, kCapacity>, 2> samples_;
};

}  // namespace tacho
