#include "collectors/perf/thread_rings.hpp"

#include <cerrno>

#include "collectors/perf/probe.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

constexpr std::size_t kGrowthFactor = 4;

// For all rings together. They count against the user's limit on locked memory, usually 8 MiB, as do the program's own
// buffers for io_uring.
constexpr std::size_t kMostBytesForNewThreads = 5 << 20;
constexpr std::size_t kMostBytesAfterGrowth = 6 << 20;

}  // namespace

bool ThreadRings::open(const perf_event_attr& attributes, const CollectorThread& caller, Message& reason) {
  attributes_ = attributes;
  left_out_ = caller.is_ours ? current_tid() : 0;
  int error = rings_.open(caller) ? watch_new_threads() : ENOMEM;
  // Without /proc, only the starter is known.
  if (error == 0 && rings_.members().empty()) error = watch({caller.starter, 0});
  if (!rings_.members().empty()) return true;
  reason = explain_ring_refusal(error);
  close();
  return false;
}

bool ThreadRings::add_ring(std::uint32_t tid, std::size_t size, std::size_t most_in_all) {
  std::size_t total = size;
  for (const RingSet::Member& each : rings_.members()) total += page_size() + each.ring.size();
  errno = ENOBUFS;
  if (total > most_in_all) return false;
  RingSet::Member* member = rings_.add(attributes_, tid, RingSet::kAnyCpu, size, size / 4);
  if (member != nullptr) member->event = {};
  return member != nullptr;
}

int ThreadRings::watch(const Task& task) {
  ThreadEntry* thread = threads_.find(task.tid);
  if (task.tid == left_out_ || (thread != nullptr && thread->has_ring)) return 0;
  // The first threads get large rings. Later ones start small, since most of them will never need more.
  const std::size_t share = RingSet::share_among(4 * (rings_.members().size() + 1));
  for (std::size_t size = share; !add_ring(task.tid, size, kMostBytesForNewThreads); size /= 2) {
    const int error = errno;
    if (error == ESRCH || has_ended(task.tid) || is_zombie(task.proc_id)) return 0;
    if ((error != ENOMEM && error != ENOBUFS) || size == page_size()) return error;
  }
  thread = threads_.find_or_add(task.tid);
  if (thread == nullptr) return ENOMEM;
  thread->task = task;
  thread->has_ring = true;
  return 0;
}

int ThreadRings::watch_new_threads() {
  // Counting first means that a thread which starts during the listing shows as a change.
  listed_ = thread_count();
  TaskList tasks;
  while (const std::optional<Task> task = tasks.next()) {
    if (const int error = watch(*task); error != 0) return error;
  }
  return 0;
}

void ThreadRings::retire_ended_threads() {
  for (RingSet::Member& member : rings_.members()) member.retired |= has_ended(member.tid);
}

void ThreadRings::enlarge(RingSet::Member& member) {
  const std::size_t size = std::min(kGrowthFactor * member.ring.size(), RingSet::kLargestRing);
  if (!member.retired && size != member.ring.size()) member.retired = add_ring(member.tid, size, kMostBytesAfterGrowth);
}

}  // namespace tacho
