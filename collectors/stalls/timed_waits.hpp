// Records the calls that the program's threads have timed themselves. The thread describes the object while its
// descriptor is still open, and copies its stack. The writer unwinds the copy and writes a `stall` with exact times.
#pragma once

#include <atomic>
#include <cstdint>

#include "collectors/common/collector.hpp"
#include "collectors/common/tasks.hpp"
#include "collectors/stalls/watched_threads.hpp"
#include "collectors/unwind/stack_copy.hpp"

namespace tacho {

// It must live in a Mapped.
class TimedWaits {
 public:
  TimedWaits(EventSink& sink, Unwinder& unwinder) : sink_(sink), unwinder_(unwinder) {}

  // Any thread, or its signal handler, may call this. Returns whether write() should be called soon.
  bool report(const TimedWait& wait);

  // Writes the waits that have been reported. `threads` tells which of them were also seen from outside.
  void write(WatchedThreads& threads);

 private:
  struct Report {
    std::uint32_t tid;
    ThreadName thread_name;
    Nanos begin;
    Nanos end;
    FixedText<32> call;
    FixedText<32> kind;
    WaitObject object;
    std::uint32_t waker;
    std::uint64_t caller;
    StackCopy stack;
  };
  enum class PoolState : std::uint8_t { absent, allocating, ready, failed };

  bool has_pool();
  void write_report(const Report& report, WatchedThreads& threads);
  void name_thread(WatchedThread* thread, const ThreadName& name, Nanos time);

  EventSink& sink_;
  Unwinder& unwinder_;
  SiteId stall_site_ = 0;
  SiteId end_site_ = sink_.site(kStallEndSite);
  std::atomic<PoolState> pool_state_ = PoolState::absent;  // `ready` publishes the pool's memory
  HandoverPool<Report> reports_;
};

}  // namespace tacho
