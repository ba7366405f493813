#include "collectors/kernel_collectors.hpp"
#include "collectors/os_collectors.hpp"
#include "collectors/scheduler/scheduler.hpp"
#include "collectors/stalls/stall_collector.hpp"
#include "collectors/stats/throttling_collector.hpp"
#include "platform/clock.hpp"

namespace tacho {

struct OsCollectors::Parts {
  // Empty if they are recorded.
  [[nodiscard]] std::string_view why_no_switches() const {
    if (!scheduler) return wants_switches ? "there is no memory" : "TACHO_COLLECT leaves it out";
    return scheduler->detail() == SchedulerCollector::Detail::switches ? "" : scheduler->why_no_switches();
  }

  void wait_for(std::span<const int> more) {
    for (const int descriptor : more.first(std::min(more.size(), descriptors.size() - descriptor_count))) {
      descriptors[descriptor_count++] = descriptor;
    }
  }

  bool wants_switches = false;
  Findings findings;
  Mapped<SchedulerCollector> scheduler;  // empty if it was not asked for
  Mapped<KernelCollectors> kernel;       // the same
  Mapped<StallCollector> stalls;         // the same
  Mapped<ThrottlingCollector> throttling;
  std::size_t descriptor_count = 0;
  std::array<int, CpuSet::kMaxCpus> descriptors;
};

OsCollectors::OsCollectors() = default;
OsCollectors::~OsCollectors() = default;

bool OsCollectors::start(EventSink& sink, LedgerSource& ledgers, ActivitySource& activity, const Setup& setup) {
  parts_ = Mapped<Parts>::make();
  if (!parts_) return false;
  parts_->wants_switches = setup.selection.switches;
  if (setup.selection.switches) parts_->scheduler = Mapped<SchedulerCollector>::make(sink, setup.caller);
  if (setup.selection.needs_collectors() || !setup.derived_counters.empty()) {
    parts_->kernel = Mapped<KernelCollectors>::make(sink, parts_->findings, ledgers, setup, parts_->why_no_switches());
  }
  parts_->stalls = StallCollector::start(sink, parts_->findings, activity, setup.selection.stalls, setup.caller);
  // Throttling is a part of the preempted time, and so comes with whatever measures that.
  if (const bool requested = (setup.selection.builtins() & kProcessMemory) != 0;
      requested || setup.selection.switches || setup.selection.thread_times) {
    parts_->throttling = Mapped<ThrottlingCollector>::make(sink, parts_->findings, setup.caller, requested);
  }
  if (parts_->scheduler) parts_->wait_for(parts_->scheduler->descriptors());
  if (parts_->kernel) parts_->wait_for(parts_->kernel->descriptors());
  return true;
}

Nanos OsCollectors::collect(bool now_or_never) {
  // Stalls come first, since one may be about to end. While they wake the writer, the scheduler shares those wake-ups.
  const std::optional<Nanos> look = parts_->stalls && writer_ != 0 ? parts_->stalls->collect() : std::nullopt;
  Nanos next = parts_->scheduler ? parts_->scheduler->collect(now_or_never) : monotonic_now() + kSecond;
  if (look) next = *look;
  if (parts_->throttling) next = std::min(next, parts_->throttling->collect(now_or_never));
  return parts_->kernel ? std::min(next, parts_->kernel->collect(now_or_never)) : next;
}

void OsCollectors::collect_last() {
  if (parts_->stalls) parts_->stalls->collect_last();
  if (parts_->throttling) parts_->throttling->collect(true);
  if (parts_->scheduler) parts_->scheduler->collect(true);
  if (parts_->kernel) parts_->kernel->collect_last();
}

void OsCollectors::stop() {
  if (parts_->stalls) parts_->stalls->stop();
  if (parts_->scheduler) parts_->scheduler->close_descriptors();
  if (parts_->kernel) parts_->kernel->stop();
}

void OsCollectors::release_memory() { parts_ = {}; }

std::span<const int> OsCollectors::descriptors() const {
  return std::span(parts_->descriptors).first(parts_->descriptor_count);
}

void OsCollectors::describe_switches(ByteWriter& out) const {
  const bool switches = parts_->why_no_switches().empty();
  write_record(out, "source", "CSWITCH", switches ? 1 : 0, parts_->why_no_switches());
  if (!parts_->scheduler) return;

  const bool knows_waits = parts_->scheduler->knows_waits();
  constexpr std::string_view kNoTotals = "/proc/thread-self/schedstat cannot be read";
  write_record(out, "source", "schedstat", knows_waits ? 1 : 0, knows_waits ? "" : kNoTotals);
}

const Findings* OsCollectors::findings() const { return &parts_->findings; }

std::uint64_t OsCollectors::lost_switch_records() const {
  return parts_->scheduler ? parts_->scheduler->lost_records() : 0;
}

bool OsCollectors::outlive_process() const { return parts_->kernel && parts_->kernel->uses_tracefs(); }

bool OsCollectors::thread_ending() { return parts_->scheduler && parts_->scheduler->thread_ending(); }

void remove_dead_collectors() { Tracefs().remove_dead_instances(); }

}  // namespace tacho
