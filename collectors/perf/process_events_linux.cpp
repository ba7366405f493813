#include "collectors/perf/process_events.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <memory>

#include "collectors/perf/probe.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

constexpr std::size_t kFactorForStacks = 8;  // a record with a copy of a stack is large
constexpr std::size_t kMaxEvents = 1 << 18;

// Headers before Linux 5.13 have no name for this flag. The flags are the word after `read_format`.
void set_inherit_thread(perf_event_attr& attributes) {
  constexpr std::size_t kBit = 35;
  reinterpret_cast<std::uint8_t*>(
      &attributes)[offsetof(perf_event_attr, read_format) + sizeof attributes.read_format + kBit / 8] |= 1U << kBit % 8;
}

}  // namespace

bool ProcessEvents::open(std::span<const perf_event_attr> kinds, const CpuSet& cpus, const CollectorThread& caller,
                         ThreadTable& threads, Message& reason, const Variants* variants) {
  kinds_ = kinds;
  variants_ = variants;
  event_memory_ = Mapping::anonymous(kMaxEvents * sizeof(PerfEvent));
  DescriptorSpace space(caller);
  if (!event_memory_) {
    reason.assign("there is no memory");
  } else if (const int error = open_rings(cpus, caller, space); error != 0) {
    reason = explain_ring_refusal(error);
  } else if (watch_threads(caller, space, threads, reason)) {
    return true;
  }
  close();
  return false;
}

void ProcessEvents::close() {
  std::ranges::destroy(events());
  event_count_ = 0;
  rings_.close();
}

// Returns 0 or an errno. Rings that pass the limit on locked memory are halved until they fit.
int ProcessEvents::open_rings(const CpuSet& cpus, const CollectorThread& caller, DescriptorSpace& space) {
  const bool has_stacks = std::ranges::any_of(
      kinds_, [](const perf_event_attr& kind) { return (kind.sample_type & PERF_SAMPLE_STACK_USER) != 0; });
  const std::size_t largest = RingSet::share_among(cpus.count()) * (has_stacks ? kFactorForStacks : 1);
  for (std::size_t size = largest; size >= page_size() && rings_.open(caller); size /= 2) {
    int error = 0;
    for (int cpu = 0; cpu < CpuSet::kMaxCpus && error == 0; ++cpu) {
      if (!cpus.has(cpu)) continue;
      // The calling thread owns the rings, since the event of a thread that has ended wakes nobody.
      RingSet::Member* member = rings_.add(dummy_event(), 0, cpu, size, has_stacks ? size / 8 * 3 : size / 4);
      if (member == nullptr || !space.keep(member->event.file())) error = errno;
    }
    if (error != ENOMEM) return error;
    rings_.close();
  }
  return ENOMEM;
}

bool ProcessEvents::add_event(perf_event_attr attributes, std::uint32_t tid, const RingSet::Member& cpu,
                              DescriptorSpace& space) {
  errno = EMFILE;
  if (event_count_ == kMaxEvents) return false;
  attributes.inherit = 1;
  if (threads_only_) set_inherit_thread(attributes);
  PerfEvent event(attributes, tid, cpu.cpu, 0);
  // Before Linux 5.13 child processes inherit too, and the readers leave their records out.
  if (!event && errno == EINVAL && std::exchange(threads_only_, false)) return add_event(attributes, tid, cpu, space);
  if (!event || !event.write_to(cpu.event) || !space.keep(event.file())) return false;
  new (events().data() + event_count_++) PerfEvent(std::move(event));
  return true;
}

bool ProcessEvents::watch(std::uint32_t tid, DescriptorSpace& space) {
  const std::size_t before = event_count_;
  for (const RingSet::Member& cpu : rings_.members()) {
    for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
      perf_event_attr attributes = kinds_[kind];
      if (variants_ != nullptr) variants_->adapt(kind, cpu, attributes);
      if (add_event(attributes, tid, cpu, space)) continue;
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
  return Origin{index % kinds_.size(), index / (kinds_.size() * cpu_count())};
}

ProcessEvents::Totals ProcessEvents::totals_of(std::size_t kind) const {
  Totals totals;
  for (std::span<PerfEvent> rest = events(); !rest.empty(); rest = rest.subspan(kinds_.size() * cpu_count())) {
    // A thread's event on one CPU is enabled, though not running, while the thread is on another.
    std::uint64_t enabled = 0;
    for (std::size_t cpu = 0; cpu < cpu_count(); ++cpu) {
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

bool ProcessEvents::watch_threads(const CollectorThread& caller, DescriptorSpace& space, ThreadTable& threads,
                                  Message& reason) {
  const std::uint32_t left_out = caller.is_ours ? current_tid() : 0;
  const auto add = [&](const Task& task) {
    if (!watch(task.tid, space)) {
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
