// The collectors that run only when TACHO_COLLECT asks for them. One thread at a time uses it.
#pragma once

#include "collectors/common/findings.hpp"
#include "collectors/ftrace/ftrace_collector.hpp"
#include "collectors/os_collectors.hpp"
#include "collectors/pcm/pcm_collector.hpp"
#include "collectors/sampling/sampler.hpp"
#include "collectors/selection/selection.hpp"
#include "collectors/stats/system_stats.hpp"

namespace tacho {

class KernelCollectors {
 public:
  using Setup = OsCollectors::Setup;

  // `why_no_switches` is empty if they are recorded.
  KernelCollectors(EventSink& sink, Findings& findings, LedgerSource& ledgers, const Setup& setup,
                   std::string_view why_no_switches);

  // Collects what is due, or all up to this instant if `now_or_never`. Returns when to call it again.
  Nanos collect(bool now_or_never);
  void collect_last();
  // On the thread that made it.
  void stop();

  // They become readable when collect() should be called sooner.
  [[nodiscard]] std::span<const int> descriptors() const {
    return sampler_ ? sampler_->descriptors() : std::span<const int>();
  }
  [[nodiscard]] bool uses_tracefs() const { return ftrace_ && ftrace_->is_running(); }

 private:
  struct Reasons;

  Message add_stacks(std::string_view patterns);
  Message start_perf_sampling(const Selection& selection, Reasons& reasons);
  void start_sampler(const Setup& setup, Reasons& reasons);
  Message enable(std::string_view patterns);
  void enable_flag(const KernelFlag& flag, const Reasons& reasons);
  void enable_derived(std::string_view counters);
  void describe_machine(const Setup& setup);

  EventSink& sink_;
  Findings& findings_;
  Nanos stats_interval_;
  Nanos next_stats_ = 0;
  Nanos next_drain_ = 0;
  Mapped<PcmCollector> pcm_;
  Mapped<SystemStats> stats_;
  Mapped<Sampler> sampler_;
  Mapped<FtraceCollector> ftrace_;
};

}  // namespace tacho
