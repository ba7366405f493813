// Records when a cgroup's CPU quota has stopped the process, as the counters cgroup_throttled and
// cgroup_throttled_periods. It is large: make it with Mapped.
#pragma once

#include <array>
#include <string_view>

#include "collectors/common/collector_thread.hpp"
#include "collectors/common/findings.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/stats/cpu_cgroup.hpp"

namespace tacho {

// The time between two readings of the cgroup's totals. The kernel adds to them when it lets the threads run again, so
// a reading says only that some throttling has ended in this time.
struct ReadingInterval {
  Nanos from = 0;
  Nanos due = 0;  // when the writer was to wake for the second reading; 0 if it was left to sleep
  Nanos to = 0;
  Nanos program_cpu_time = 0;

  struct Part {
    Nanos from;
    Nanos to;
  };
  // The smallest part of it that the throttling must have touched. A frame that only came before or after the
  // throttling lies outside that part.
  [[nodiscard]] Part locate(const CpuCgroup::Throttling& throttling) const;
};

class ThrottlingCollector {
 public:
  // Unless the counters were `requested`, a process that is never throttled gets no values and no complaint.
  ThrottlingCollector(EventSink& sink, Findings& findings, const CollectorThread& caller, bool requested,
                      std::string_view proc = "/proc/self");

  // Returns when to call it again.
  Nanos collect(bool now_or_never);

 private:
  [[nodiscard]] Nanos program_cpu_time() const;
  void announce(std::string_view refusal);
  void write(Nanos time, const CpuCgroup::Throttling& throttling);

  EventSink& sink_;
  Findings& findings_;
  bool on_own_thread_;
  CpuCgroup cgroup_;
  bool announced_ = false;
  bool ever_throttled_ = false;
  std::array<SiteId, 2> sites_{};

  Nanos read_at_;
  Nanos refreshed_at_;
  Nanos due_ = 0;
  Nanos cpu_time_at_reading_;
  Nanos active_at_;  // the last reading at which the program had run
  Nanos cpu_time_when_active_;
};

}  // namespace tacho
