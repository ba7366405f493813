// Where switch records are refused: polls each thread's total running and waiting time, and its name.
#pragma once

#include "collectors/common/collector_thread.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/common/thread_table.hpp"
#include "collectors/scheduler/last_samples.hpp"

namespace tacho {

class TotalsCollector {
 public:
  TotalsCollector(EventSink& sink, ThreadTable& threads, LastSamples& last_samples)
      : sink_(sink), threads_(threads), last_samples_(last_samples) {}

  // False if the kernel does not give the totals.
  bool start(const CollectorThread& caller);

  void collect_ended();
  // A thread that has not run is looked at only if `thorough`.
  void collect_all(bool thorough);

 private:
  void write(ThreadEntry& thread, const ThreadSample& sample);

  EventSink& sink_;
  ThreadTable& threads_;
  LastSamples& last_samples_;
  SiteId times_site_ = 0;
  SiteId name_site_ = 0;
  SiteId exit_site_ = 0;
  std::uint32_t left_out_ = 0;
};

}  // namespace tacho
