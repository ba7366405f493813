// The best that this machine gives of scheduling: each switch, or else each thread's totals. One thread at a time uses
// it, but for thread_ending(). It is large: make it with Mapped.
#pragma once

#include <span>
#include <string_view>

#include "collectors/scheduler/last_samples.hpp"
#include "collectors/scheduler/switch_collector.hpp"
#include "collectors/scheduler/totals_collector.hpp"

namespace tacho {

class SchedulerCollector {
 public:
  enum class Detail { nothing, totals, switches };

  SchedulerCollector(EventSink& sink, const CollectorThread& caller);

  [[nodiscard]] Detail detail() const { return detail_; }
  [[nodiscard]] std::string_view why_no_switches() const { return reason_; }
  // Whether the kernel gives the totals from which waits after a wake-up are told from sleep.
  [[nodiscard]] bool knows_waits() const { return knows_waits_; }
  [[nodiscard]] std::uint64_t lost_records() const { return switches_.events().lost_records(); }

  // Collects if it is time to, or up to this instant if `now_or_never`. Returns when to call it again.
  Nanos collect(bool now_or_never);

  // They become readable when collect() should be called sooner.
  [[nodiscard]] std::span<const int> descriptors() const { return switches_.events().descriptors(); }

  // For a thread of the program to call as it ends. Returns whether collect() should be called soon.
  bool thread_ending();

  // On the thread that made it, whose descriptors they are.
  void close_descriptors() { switches_.stop(); }

 private:
  Detail detail_ = Detail::nothing;
  bool knows_waits_ = own_waiting_time().has_value();
  Message reason_;
  Nanos next_ = 0;
  LastSamples last_samples_;
  ThreadTable threads_;
  SwitchCollector switches_;
  TotalsCollector totals_;
};

}  // namespace tacho
