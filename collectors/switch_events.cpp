#include "collectors/switch_events.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>
#include <memory>

#include "collectors/probe.hpp"
#include "platform/clock.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

// An ordinary user may lock 512 KiB a CPU for all their processes together.
constexpr std::size_t kMaxRingBytes = 512 << 10;
constexpr std::size_t kAllRingsBytes = 4 << 20;
constexpr std::size_t kSmallestRecord = 24;
constexpr std::size_t kMaxEvents = 1 << 18;

// perf reports the machine's CLOCK_MONOTONIC, whatever the time namespace adds to ours.
Nanos time_namespace_offset() {
  std::array<char, 128> buffer{};
  std::string_view text = read_small_file("/proc/self/timens_offsets", buffer);
  std::array<Nanos, 3> fields{};
  for (Nanos& field : fields) {
    text = trim(text);
    parse_number(take_until(text, " \n"), field);
  }
  return fields[1] * kSecond + fields[2];
}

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

bool SwitchEvents::open(const CollectorThread& caller, ThreadTable& threads, Message& reason) {
  pid_ = static_cast<std::uint32_t>(getpid());
  clock_offset_ = time_namespace_offset();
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

void SwitchEvents::close() {
  std::ranges::destroy(events());
  std::ranges::destroy(cpus());
  event_count_ = cpu_count_ = 0;
}

bool SwitchEvents::open_rings(const CpuSet& cpus, Message& reason) {
  const std::size_t share = std::bit_floor(kAllRingsBytes / std::max<std::size_t>(cpus.count(), 1));
  for (std::size_t size = std::clamp(share, 2 * page_size(), kMaxRingBytes); size >= page_size(); size /= 2) {
    // The rings belong to the calling thread, since poll() no longer waits for those of a thread that has ended.
    perf_event_attr attributes = dummy_event();
    attributes.watermark = 1;
    attributes.wakeup_watermark = static_cast<std::uint32_t>(size / 4);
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

bool SwitchEvents::watch(std::uint32_t tid) {
  perf_event_attr attributes = dummy_event();
  attributes.context_switch = 1;
  attributes.task = 1;
  attributes.comm = 1;
  attributes.inherit = 1;
  for (const Cpu& cpu : cpus()) {
    errno = EMFILE;
    if (event_count_ == event_limit_) return false;
    attributes.inherit_thread = threads_only_ ? 1 : 0;
    PerfEvent event(attributes, tid, cpu.number, lowest_descriptor_);
    // Before Linux 5.13 child processes inherit too, and parse() leaves their records out.
    if (!event && errno == EINVAL && std::exchange(threads_only_, false)) return watch(tid);
    if (!event || !event.write_to(cpu.owner)) return false;
    new (events().data() + event_count_++) PerfEvent(std::move(event));
  }
  return true;
}

bool SwitchEvents::watch_threads(const CollectorThread& caller, ThreadTable& threads, Message& reason) {
  RaisedDescriptorLimit limit;
  const std::uint32_t left_out = caller.is_ours ? current_tid() : 0;
  const auto add = [&](const Task& task) {
    if (caller.own_descriptors) limit.ensure(event_count_ + 2 * cpu_count_ + 32);
    if (!watch(task.tid)) {
      const int error = errno;
      if (error == ESRCH || is_zombie(task.proc_id)) return true;
      reason = explain_perf_refusal(error);
      return false;
    }
    if (ThreadEntry* entry = threads.find_or_add(task.tid)) entry->task = task;
    return true;
  };

  // A thread that is not yet watched may start another, so look again until a look finds none. One that is watched
  // twice, by us and by inheritance, has its second records dropped later. The bound is for a program that never stops
  // starting threads: by then their parents are watched.
  constexpr int kLooks = 4;
  std::size_t before = ~std::size_t{0};
  for (int look = 0; look < kLooks && std::exchange(before, event_count_) != event_count_; ++look) {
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

std::size_t SwitchEvents::capacity() const { return cpu_count_ * cpus().front().ring.size() / kSmallestRecord; }

bool SwitchEvents::filling() const {
  return std::ranges::any_of(cpus(), [](const Cpu& cpu) { return cpu.ring.used() >= cpu.ring.size() / 8; });
}

bool SwitchEvents::parse(const perf_event_header& header, Bytes body, SwitchRecord& record) {
  using Kind = SwitchRecord::Kind;
  constexpr std::size_t kTrailer = 16;  // pid, tid, time
  if (body.size() < kTrailer) return false;
  ByteReader in(body.first(body.size() - kTrailer));
  ByteReader trailer(body.last(kTrailer));
  auto pid = trailer.fixed<std::uint32_t>();
  record.tid = trailer.fixed<std::uint32_t>();
  record.time = trailer.fixed<Nanos>() + clock_offset_;

  switch (header.type) {
    case PERF_RECORD_SWITCH:
      record.kind = (header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT) != 0 ? Kind::preempted : Kind::out;
      if ((header.misc & PERF_RECORD_MISC_SWITCH_OUT) == 0) record.kind = Kind::in;
      break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
      record.kind = header.type == PERF_RECORD_FORK ? Kind::start : Kind::exit;
      pid = in.fixed<std::uint32_t>();
      in.fixed<std::uint32_t>();
      record.tid = in.fixed<std::uint32_t>();
      record.parent = in.fixed<std::uint32_t>();
      break;
    case PERF_RECORD_COMM:
      record.kind = Kind::name;
      pid = in.fixed<std::uint32_t>();
      record.tid = in.fixed<std::uint32_t>();
      record.name = {};
      as_text(in.bytes(in.left())).copy(record.name.data(), record.name.size() - 1);
      break;
    case PERF_RECORD_LOST:
      in.fixed<std::uint64_t>();
      lost_records_ += in.fixed<std::uint64_t>();
      return false;
    default:
      return false;
  }
  return in.ok() && pid == pid_;
}

SwitchEvents::Read SwitchEvents::read(std::span<SwitchRecord> into) {
  Read result;
  for (Cpu& cpu : cpus()) {
    const bool overflowed = cpu.ring.drain([&](const perf_event_header& header, Bytes body) {
      if (result.records == into.size()) return false;
      SwitchRecord& record = into[result.records];
      record = {};
      record.cpu = static_cast<std::uint16_t>(cpu.number);
      if (parse(header, body, record)) {
        cpu.last_time = record.time;
        ++result.records;
      }
      return true;
    });
    if (overflowed || (result.records == into.size() && cpu.ring.used() != 0)) {
      result.overflow_from = std::min(result.overflow_from.value_or(cpu.last_time), cpu.last_time);
    }
  }
  return result;
}

}  // namespace tacho
