#include "collectors/perf/process_events.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>

#include "collectors/perf/probe.hpp"
#include "platform/clock.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

// An ordinary user may lock 512 KiB a CPU for all their processes together, and `ulimit -l` more in each. Rings that
// pass the limit are halved until they fit.
constexpr std::size_t kMaxRingBytes = 512 << 10;
constexpr std::size_t kAllRingsBytes = 4 << 20;
constexpr std::size_t kFactorForStacks = 8;  // a record with a copy of a stack is large
constexpr std::size_t kMaxEvents = 1 << 18;

// Lifts the process's limit on descriptors for a moment, to make room in a table that the program does not see.
class RaisedDescriptorLimit {
 public:
  RaisedDescriptorLimit() { getrlimit(RLIMIT_NOFILE, &before_); }
  RaisedDescriptorLimit(const RaisedDescriptorLimit&) = delete;
  RaisedDescriptorLimit& operator=(const RaisedDescriptorLimit&) = delete;
  ~RaisedDescriptorLimit() {
    rlimit now{};
    if (raised_ && getrlimit(RLIMIT_NOFILE, &now) == 0 && now.rlim_cur == before_.rlim_max)
      setrlimit(RLIMIT_NOFILE, &before_);
  }

  void ensure(std::size_t descriptors) {
    const rlimit most{before_.rlim_max, before_.rlim_max};
    if (!raised_ && descriptors > before_.rlim_cur) raised_ = setrlimit(RLIMIT_NOFILE, &most) == 0;
  }

 private:
  rlimit before_{};
  bool raised_ = false;
};

}  // namespace

bool ProcessEvents::open(std::span<const perf_event_attr> kinds, const CollectorThread& caller, ThreadTable& threads,
                         Message& reason, const Variants* variants) {
  kinds_ = kinds;
  variants_ = variants;
  lowest_descriptor_ = caller.own_descriptors ? 16 : first_discreet_descriptor();
  event_limit_ = caller.own_descriptors ? kMaxEvents : std::min(descriptor_limit() / 4, kMaxEvents);
  cpu_memory_ = Mapping::anonymous(CpuSet::kMaxCpus * sizeof(Cpu));
  event_memory_ = Mapping::anonymous(kMaxEvents * sizeof(PerfEvent));
  if (!cpu_memory_ || !event_memory_) {
    reason.assign("there is no memory");
  } else if (open_rings(CpuSet::reachable(), reason) && watch_threads(caller, threads, reason)) {
    return true;
  }
  close();
  return false;
}

void ProcessEvents::close() {
  std::ranges::destroy(events());
  std::ranges::destroy(cpus());
  event_count_ = cpu_count_ = 0;
}

bool ProcessEvents::open_rings(const CpuSet& cpus, Message& reason) {
  const bool has_stacks = std::ranges::any_of(
      kinds_, [](const perf_event_attr& kind) { return (kind.sample_type & PERF_SAMPLE_STACK_USER) != 0; });
  const std::size_t share = std::bit_floor(kAllRingsBytes / std::max<std::size_t>(cpus.count(), 1));
  const std::size_t largest = std::clamp(share, 2 * page_size(), kMaxRingBytes) * (has_stacks ? kFactorForStacks : 1);
  for (std::size_t size = largest; size >= page_size(); size /= 2) {
    // The calling thread owns the rings, since poll() no longer blocks on the event of a thread that has ended.
    perf_event_attr attributes = dummy_event();
    attributes.watermark = 1;
    attributes.wakeup_watermark = static_cast<std::uint32_t>(has_stacks ? size / 8 * 3 : size / 4);
    bool mapped = true;
    for (int number = 0; number < CpuSet::kMaxCpus && mapped; ++number) {
      if (!cpus.has(number)) continue;
      PerfEvent owner(attributes, 0, number, lowest_descriptor_);
      if (!owner) {
        reason = explain_perf_refusal(errno);
        return false;
      }
      PerfRing ring(owner, size);
      mapped = static_cast<bool>(ring);
      descriptors_[cpu_count_] = owner.file().descriptor();
      new (this->cpus().data() + cpu_count_++) Cpu{number, std::move(owner), std::move(ring), monotonic_now()};
    }
    if (mapped) return true;
    close();
  }
  reason.assign("the kernel's rings pass the limit on locked memory; raise ulimit -l or kernel.perf_event_mlock_kb");
  return false;
}

bool ProcessEvents::add_event(perf_event_attr attributes, std::uint32_t tid, const Cpu& cpu) {
  errno = EMFILE;
  if (event_count_ == event_limit_) return false;
  attributes.inherit = 1;
  attributes.inherit_thread = threads_only_ ? 1 : 0;
  PerfEvent event(attributes, tid, cpu.number, lowest_descriptor_);
  // Before Linux 5.13 child processes inherit too, and the readers leave their records out.
  if (!event && errno == EINVAL && std::exchange(threads_only_, false)) return add_event(attributes, tid, cpu);
  if (!event || !event.write_to(cpu.owner)) return false;
  new (events().data() + event_count_++) PerfEvent(std::move(event));
  return true;
}

bool ProcessEvents::watch(std::uint32_t tid) {
  const std::size_t before = event_count_;
  for (const Cpu& cpu : cpus()) {
    for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
      perf_event_attr attributes = kinds_[kind];
      if (variants_ != nullptr) variants_->adapt(kind, cpu.number, attributes);
      if (add_event(attributes, tid, cpu)) continue;
      std::ranges::destroy(events().subspan(before));
      event_count_ = before;
      return false;
    }
  }
  return true;
}

std::optional<ProcessEvents::Origin> ProcessEvents::origin_of(std::uint64_t id) const {
  // The kernel gives out ids in ascending order, so the events are sorted by id.
  const auto found = std::ranges::lower_bound(events(), id, {}, &PerfEvent::id);
  if (found == events().end() || found->id() != id) return std::nullopt;
  const auto index = static_cast<std::size_t>(found - events().begin());
  return Origin{index % kinds_.size(), index / (kinds_.size() * cpu_count_)};
}

ProcessEvents::Totals ProcessEvents::totals_of(std::size_t kind) const {
  Totals totals;
  for (std::span<PerfEvent> rest = events(); !rest.empty(); rest = rest.subspan(kinds_.size() * cpu_count_)) {
    // A thread's event on one CPU is enabled, though not running, while the thread is on another.
    std::uint64_t enabled = 0;
    for (std::size_t cpu = 0; cpu < cpu_count_; ++cpu) {
      const PerfEvent& event = rest[cpu * kinds_.size() + kind];
      struct {
        std::uint64_t count;
        Totals totals;
      } read{};
      if (!event.is_still_ours() || syscall(SYS_read, event.file().descriptor(), &read, sizeof read) < 0) continue;
      enabled = std::max(enabled, read.totals.enabled);
      totals.running += read.totals.running;
      totals.lost += read.totals.lost;
    }
    totals.enabled += enabled;
  }
  return totals;
}

bool ProcessEvents::filling() const {
  return std::ranges::any_of(cpus(), [](const Cpu& cpu) { return cpu.ring.used() >= cpu.ring.size() / 8; });
}

bool ProcessEvents::watch_threads(const CollectorThread& caller, ThreadTable& threads, Message& reason) {
  RaisedDescriptorLimit limit;
  const std::uint32_t left_out = caller.is_ours ? current_tid() : 0;
  const auto add = [&](const Task& task) {
    const auto highest =
        static_cast<std::size_t>((events().empty() ? cpus().back().owner : events().back()).file().descriptor());
    if (caller.own_descriptors) limit.ensure(highest + (kinds_.size() + 1) * cpu_count_ + 32);
    if (!watch(task.tid)) {
      const int error = errno;
      if (error == ESRCH || is_zombie(task.proc_id)) return true;
      reason = explain_perf_refusal(error);
      return false;
    }
    if (ThreadEntry* entry = threads.find_or_add(task.tid)) entry->task = task;
    return true;
  };

  // A thread that is not yet watched may start another, so list them until no new one appears. A thread may end up
  // watched twice, directly and by inheritance; its duplicate records are dropped later. The limit is for a program
  // that never stops starting threads, whose parents are watched by then.
  constexpr int kMaxPasses = 4;
  std::size_t before = ~std::size_t{0};
  for (int look = 0; look < kMaxPasses && std::exchange(before, event_count_) != event_count_; ++look) {
    TaskList tasks;
    while (const std::optional<Task> task = tasks.next()) {
      if (task->tid != left_out && threads.find(task->tid) == nullptr && !add(*task)) return false;
    }
  }
  if (event_count_ != 0) return true;
  if (caller.starter_alone) return add({caller.starter, 0});
  reason.assign("the threads cannot be listed without /proc");
  return false;
}

}  // namespace tacho
