#include "collectors/ftrace/ftrace_collector.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "collectors/common/tasks.hpp"
#include "platform/clock.hpp"
#include "platform/process.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

struct TracepointHandling {
  std::string_view patterns;
  Tracepoint::Role role;
  Tracefs::Side side;
  std::array<std::string_view, 3> fields = {};
};

constexpr std::string_view kMarker = "ftrace/print";
constexpr std::string_view kProbe = "sched/sched_process_wait";

// The first row that fits is used.
constexpr auto kHandlings = [] {
  using enum Tracepoint::Role;
  using enum Tracefs::Side;
  return std::to_array<TracepointHandling>({
      {"sched/sched_waking sched/sched_wakeup_new", wake, kTasks, {"pid"}},
      {"sched/sched_wakeup", about_task, kTasks, {"pid"}},
      {"sched/sched_migrate_task sched/sched_pi_setprio signal/signal_generate", about_task, kMachine, {"pid"}},
      {"sched/sched_switch", task_switch, kTasks, {"next_pid", "prev_state", "next_comm"}},
      {"task/task_newtask", birth, kTasks, {"pid", "clone_flags"}},
      {"sched/sched_process_exit", death, kTasks},
      {"syscalls/sys_exit_clone*", clone_result, kTasks, {"ret"}},
      {kMarker, marker, kTasks, {"buf"}},
      {kProbe, probe, kTasks, {"pid"}},
      {"block/block_bio_queue", block_start, kMachine, {"dev", "sector"}},
      {"block/block_split", block_split, kMachine, {"dev", "sector", "new_sector"}},
      {"block/*", block, kMachine, {"dev", "sector"}},
      {"irq/* irq_vectors/* ipi/* nmi/* power/* clk/* thermal/* cpuhp/* timer/tick_stop", machine, kMachine},
      // These are raised in interrupts, for any process, so most of them are recorded only with `system`.
      {"timer/*_expire* napi/* net/netif_receive_skb* net/napi_*", task, kMachine},
      {"*", task, kTasks},
  });
}();

// The inode that the kernel gives the machine's own pid namespace.
constexpr std::uint64_t kFirstPidNamespace = 0xeffffffc;

}  // namespace

Mapped<FtraceCollector> FtraceCollector::start(CollectorContext& context) {
  bool wanted = !context.selection.tracepoints.empty() || !context.derived_counters.empty();
  for (std::size_t index = 0; index < kFlagCount; ++index)
    wanted |= context.selection.flags[index] && !kernel_flags()[index].tracepoints.empty();
  FtraceLedger* ledger = wanted ? context.ledgers.ledger() : nullptr;
  if (ledger == nullptr) return {};
  auto collector = Mapped<FtraceCollector>::make(context, *ledger);
  context.ftrace = collector.get();
  return collector;
}

FtraceCollector::FtraceCollector(const CollectorContext& context, FtraceLedger& ledger)
    : sink_(context.sink),
      ledger_(ledger),
      selection_(context.selection),
      recording_(context.recording),
      caller_(context.caller) {
  if (!refusal_.empty()) return;
  const std::span<char> text(available_buffer_);
  const std::size_t size = File::open(tracefs_.path("available_events").c_str(), File::Access::read)
                               .read_at(0, {reinterpret_cast<std::uint8_t*>(text.data()), text.size()});
  std::ranges::replace(text.first(size), ':', '/');
  available_ = {text.data(), size};

  ledger_.system = selection_.system;
  ledger_.in_namespace = pid_namespace().value_or(0) != kFirstPidNamespace;
  ledger_.clock_offset = time_namespace_offset();
  FtraceRouter::add_sites(ledger_, sink_);
  if (make(Tracefs::kTasks) && follow_threads()) return;
  refusal_.assign("cannot set up a tracefs instance: ", Errno{errno});
  stop();
}

bool FtraceCollector::make(Tracefs::Side side) {
  Instance& instance = instances_[side];
  if (!instance.path.empty()) return true;
  const Message path = tracefs_.instance(recording_, side);
  // Lock the folder: until the instance's rings are open, other processes would remove it as a dead process's.
  const Directory all(tracefs_.path("instances").c_str());
  all.exclude_others(5 * kSecond);
  if (!make_instance(path)) return false;
  // Without `overwrite`, a ring that fills after a kill keeps the records from before it.
  if (write_setting(path, "trace_clock", "mono") && write_setting(path, "options/overwrite", "0") &&
      write_setting(path, "buffer_size_kb", Message::of(FtraceRings::ring_bytes() >> 10)) &&
      rings_.add(path, caller_)) {
    instance.path = path;
    if (caller_.own_descriptors)
      instance.all_events = File::open(Message::of(path, "/events/enable").c_str(), File::Access::write);
    return true;
  }
  const ErrnoKept kept;
  remove_instance(path);
  return false;
}

void FtraceCollector::list_threads() {
  ledger_.writer = caller_.is_ours ? current_tid() : 0;
  TaskList tasks;
  while (const std::optional<Task> task = tasks.next()) {
    if (task->tid != ledger_.writer) ledger_.set_thread(task->tid, task->tid);
  }
}

// Inside a pid namespace, no file gives the kernel's own ids of the threads. But calling waitid() for a thread raises a
// tracepoint that has its id. The call fails at once, since a thread is not a child.
bool FtraceCollector::probe_threads() {
  const Message& instance = instances_[Tracefs::kTasks].path;
  const File marker = File::open(Message::of(instance, "/trace_marker").c_str(), File::Access::write);
  const auto probe = [&](std::uint32_t tid) {
    write_setting(marker, Message::of(FtraceRouter::kProbeMark, tid));
    siginfo_t ignored;
    if (tid != 0) syscall(SYS_waitid, P_PID, tid, &ignored, WEXITED | WNOHANG | WNOWAIT, nullptr);
  };
  if (!marker || !turn_on(kMarker, false) || !turn_on(kProbe, false) || !turn_on("syscalls/sys_exit_clone", false))
    return false;
  turn_on("syscalls/sys_exit_clone3", false);

  if (caller_.is_ours) probe(0);
  probe(caller_.starter);
  // The second pass finds the threads that were started before their parents were known.
  for (int look = 0; look < 2; ++look) {
    TaskList tasks;
    while (const std::optional<Task> task = tasks.next()) {
      if (!caller_.is_ours || task->tid != current_tid()) probe(task->tid);
    }
  }
  return write_setting(instance, Message::of("events/", kProbe, "/enable"), "0");
}

bool FtraceCollector::follow_threads() {
  const Message& instance = instances_[Tracefs::kTasks].path;
  if (!turn_on("task/task_newtask", false) || !turn_on("sched/sched_process_exit", false)) return false;
  if (!ledger_.in_namespace) {
    list_threads();
  } else if (!probe_threads()) {
    return false;
  }
  router_.drain(rings_, FtraceRouter::Drain::usual);
  errno = ESRCH;
  if (ledger_.live_threads == 0) return false;
  if (ledger_.system) {
    if (ledger_.writer != 0) write_setting(instance, "set_event_notrace_pid", Message::of(ledger_.writer));
    return true;
  }

  // The first write turns the filter on, which hides the new threads of any thread that it lacks, so write all at once.
  bool written = write_setting(instance, "options/event-fork", "1");
  for (int look = 0; look < 2; ++look) {
    const Mapped<FixedText<128 << 10>> ids = Mapped<FixedText<128 << 10>>::make();
    if (!ids) return false;
    ledger_.threads.for_each([&](std::uint32_t kernel_id) { ids->append(kernel_id, ' '); });
    written = written && write_setting(instance, "set_event_pid", *ids);
    router_.drain(rings_, FtraceRouter::Drain::usual);
  }
  return written;
}

std::string_view FtraceCollector::read_format(std::string_view tracepoint) {
  const File file = File::open(tracefs_.path("events/").append(tracepoint, "/format").c_str(), File::Access::read);
  return as_text(Bytes(format_).first(file.read_at(0, format_)));
}

bool FtraceCollector::turn_on(std::string_view tracepoint, bool wanted) {
  const TracepointHandling& handling = *std::ranges::find_if(
      kHandlings, [&](const TracepointHandling& each) { return any_matches(each.patterns, tracepoint); });
  if (handling.role == Tracepoint::Role::block &&
      !(turn_on("block/block_bio_queue", false) && turn_on("block/block_split", false))) {
    return false;
  }
  if (handling.role == Tracepoint::Role::block_split && !turn_on("block/block_bio_queue", false)) return false;

  const std::string_view format = read_format(tracepoint);
  const std::uint16_t id = id_in_format(format);
  errno = ENOENT;
  if (id == 0 || id >= ledger_.tracepoints.size() || !make(handling.side)) return false;
  Tracepoint& point = ledger_.tracepoints[id];
  point.role = handling.role;
  std::ranges::transform(handling.fields, point.offsets.begin(), [&](std::string_view field) {
    return field.empty() ? std::uint16_t{0} : offset_in_format(format, field);
  });
  if (wanted && point.site == 0) point.site = FtraceRouter::add_site(sink_, tracepoint, format);
  errno = ENOBUFS;
  if (wanted && point.site == 0) return false;
  return tracepoint == kMarker ||
         write_setting(instances_[handling.side].path, Message::of("events/", tracepoint, "/enable"), "1");
}

// Removing a pattern drops the patterns that it covers, so one that is still in the list was added later, and wins.
bool FtraceCollector::is_removed(std::string_view tracepoint, std::string_view asked) const {
  const bool listed = any_matches(selection_.tracepoints, asked);
  for (std::string_view list = selection_.removed_tracepoints; !list.empty();) {
    const std::string_view removed = take_until(list, " ");
    if (matches(removed, tracepoint) && !(listed && matches(removed, asked))) return true;
  }
  return false;
}

Message FtraceCollector::enable(std::string_view patterns) {
  return for_each_tracepoint(patterns, [this](std::string_view tracepoint) {
    gives_system_calls_ |= tracepoint.starts_with("raw_syscalls/");
    return turn_on(tracepoint, true) ? Message() : Message::of("cannot enable ", tracepoint, ": ", Errno{errno});
  });
}

Nanos FtraceCollector::collect(bool force) {
  // The kernel's rings hold only a few tens of milliseconds of the densest events.
  constexpr Nanos kBusyInterval = 10 * kMillisecond;
  if (!refusal_.empty()) return kNever;
  const Nanos now = monotonic_now();
  if (!force && now < next_drain_) return next_drain_;
  const FtraceRouter::Drained drained = router_.drain(rings_, FtraceRouter::Drain::usual);
  // The start of a thread may be among the dropped records.
  if (drained.overran && !ledger_.in_namespace) list_threads();
  return next_drain_ = next_multiple(drained.any ? kBusyInterval : kRingInterval, now);
}

void FtraceCollector::collect_last() {
  if (refusal_.empty()) router_.drain(rings_, FtraceRouter::Drain::last);
}

void FtraceCollector::stop() {
  rings_.close();
  for (Instance& instance : instances_) {
    if (instance.path.empty()) continue;
    // Disable its events first, so that the instance costs nothing if it cannot be removed.
    if (!write_setting(instance.all_events, "0")) write_setting(instance.path, "events/enable", "0");
    instance.all_events = {};
    remove_instance(instance.path);
    instance.path.assign();
  }
}

}  // namespace tacho
