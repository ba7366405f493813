// One perf event for each thread of this process, which follows the thread to any CPU and has a ring of its own.
//
// Unlike ProcessEvents, it costs the same with any number of CPUs, and adds nothing to the creation of a thread. But
// the kernel does not let such an event be inherited, so a new thread is missed until watch_new_threads() finds it.
#pragma once

#include "collectors/common/collector_thread.hpp"
#include "collectors/common/thread_table.hpp"
#include "collectors/perf/ring_set.hpp"

namespace tacho {

class ThreadRings {
 public:
  explicit ThreadRings(ThreadTable& threads) : threads_(threads) {}

  // On failure nothing is left open, and `reason` says why.
  bool open(const perf_event_attr& attributes, const CollectorThread& caller, Message& reason);
  void close() { rings_.close(); }

  [[nodiscard]] bool thread_count_has_changed() const { return thread_count() != listed_; }
  // Gives each thread that has no ring a ring, and an entry in the table. Returns 0, or the errno that stopped it:
  // ENOBUFS if the rings have taken all the memory that they may.
  int watch_new_threads();

  // These two retire rings. The caller drains them once more, and then removes them from the set.
  void retire_ended_threads();
  // Gives the member's thread a larger ring, if there is memory for one. Both get the records until the old is removed.
  void enlarge(RingSet::Member& member);

  [[nodiscard]] RingSet& rings() { return rings_; }
  [[nodiscard]] const RingSet& rings() const { return rings_; }

 private:
  bool add_ring(std::uint32_t tid, std::size_t size, std::size_t most_in_all);
  int watch(const Task& task);

  ThreadTable& threads_;
  perf_event_attr attributes_{};
  std::uint32_t left_out_ = 0;
  std::size_t listed_ = 0;
  RingSet rings_;
};

}  // namespace tacho
