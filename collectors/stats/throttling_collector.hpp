// Records when a cgroup's CPU quota has stopped the process, as the counters cgroup_throttled and
// cgroup_throttled_periods.
#pragma once

#include <array>
#include <string_view>

#include "collectors/common/collector.hpp"
#include "collectors/stats/cpu_cgroup.hpp"

namespace tacho {

// The time between two readings of the cgroup's totals. The kernel updates them when it lets the threads run again, so
// a reading only shows that some throttling ended in this interval.
struct ReadingInterval {
  Nanos from = 0;
  Nanos due = 0;  // when the writer was to wake for the second reading; 0 if it was left to sleep
  Nanos to = 0;
  Nanos program_cpu_time = 0;

  struct Part {
    Nanos from;
    Nanos to;
  };
  // The smallest part of the interval that must overlap the throttling. A frame that ran entirely before or after the
  // throttling lies outside that part.
  [[nodiscard]] Part locate(const CpuCgroup::Throttling& throttling) const;
};

class ThrottlingCollector final : public Collector {
 public:
  static Mapped<ThrottlingCollector> start(CollectorContext& context);
  // Unless the counters were `requested`, a process that is never throttled gets neither values nor a missing source.
  ThrottlingCollector(EventSink& sink, Findings& findings, const CollectorThread& caller, bool requested,
                      std::string_view proc = "/proc/self");

  Nanos collect(bool force) override;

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
