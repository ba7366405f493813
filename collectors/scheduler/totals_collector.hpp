// The fallback where perf events are refused. It polls each thread's name and its total running and waiting time.
#pragma once

#include <array>
#include <span>
#include "collectors/common/collector_thread.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/common/thread_table.hpp"
#include "platform/sync.hpp"

namespace tacho {

// The kernel forgets a thread's totals when it ends, so the thread reads them itself and leaves them here.
class LastSamples {
 public:
  // Returns whether take() should be called soon.
  bool leave(const ThreadSample& sample) {
    const TimedLock held(mutex_);
    if (!held || count_ == kCapacity) return true;
    samples_[filling_][count_++] = sample;
    return count_ == kCapacity / 16;
  }

  // The result is valid until the next call.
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

class TotalsCollector {
 public:
  TotalsCollector(EventSink& sink, ThreadTable& threads, LastSamples& last_samples)
      : sink_(sink), threads_(threads), last_samples_(last_samples) {}

  // Returns false if the kernel does not give the totals.
  bool start(const CollectorThread& caller);

  void collect_ended();
  // Writes each thread's totals. Without `force`, it skips the threads that have not run since the last time.
  void collect_all(bool force);

 private:
  void write(ThreadEntry& thread, const ThreadSample& sample);

  EventSink& sink_;
  ThreadTable& threads_;
  LastSamples& last_samples_;
  SiteId times_site_ = 0;
  SiteId name_site_ = 0;
  SiteId exit_site_ = 0;
  std::uint32_t writer_tid_ = 0;
};

}  // namespace tacho
