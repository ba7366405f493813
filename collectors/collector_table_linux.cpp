#include "collectors/collector_table.hpp"
#include "collectors/flag_sources.hpp"
#include "collectors/ftrace/ftrace_collector.hpp"
#include "collectors/pcm/pcm_collector.hpp"
#include "collectors/sampling/sampler.hpp"
#include "collectors/scheduler/scheduler.hpp"
#include "collectors/stalls/stall_collector.hpp"
#include "collectors/stats/system_stats.hpp"
#include "collectors/stats/throttling_collector.hpp"
#include "collectors/unwind/shared_unwinder.hpp"

namespace tacho {

std::span<const CollectorType> collector_table() {
  using enum CollectorTurn;
  static constexpr std::array kTable = {
      CollectorType::of<SharedUnwinder>(last),
      CollectorType::of<SchedulerCollector>(),
      // PCM's processes must not inherit the sampler's events. Waiting for them to end is slow, so it comes last.
      CollectorType::of<PcmCollector>(last),
      // The sampler is slow to stop, and a tracefs instance would outlive a process that died meanwhile.
      CollectorType::of<FtraceCollector>(),
      CollectorType::of<SystemStats>(),
      CollectorType::of<Sampler>(),
      // The kernel calls a tracepoint's users in order of registration, and the sampler's stack must precede the event.
      CollectorType{enable_flags},
      // These two come first because a delay would change what they see.
      CollectorType::of<StallCollector>(first),
      CollectorType::of<ThrottlingCollector>(first),
  };
  static_assert(kTable.size() <= kMaxCollectors);
  return kTable;
}

void remove_dead_collectors() { Tracefs().remove_dead_instances(); }

}  // namespace tacho
