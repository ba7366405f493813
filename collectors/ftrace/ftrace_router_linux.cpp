#include "collectors/ftrace/ftrace_router.hpp"

#include <sched.h>

#include <algorithm>

#include "collectors/common/event_sites.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

using Role = Tracepoint::Role;

// Every record starts with its tracepoint's id, these flags and the kernel's id of the task that was running.
constexpr std::size_t kFlagsAt = 2;
constexpr std::size_t kTaskAt = 4;
constexpr std::uint8_t kInInterrupt = 0x08 | 0x10 | 0x40;  // hard, soft, non-maskable

constexpr Nanos kLongestClone = kSecond;

std::string_view state_name(std::uint32_t state) {
  constexpr std::uint32_t kStateBits = 0xff;
  constexpr std::uint32_t kUninterruptible = 2;
  constexpr std::uint32_t kStopped = 4 | 8;
  if ((state & kStateBits) == 0) return "preempted";
  if ((state & kUninterruptible) != 0) return "io";
  return (state & kStopped) != 0 ? "stopped" : "sleep";
}

}  // namespace

struct FtraceRouter::View : FtraceRecord {
  View(const FtraceRecord& record, const FtraceLedger& ledger) : FtraceRecord(record) {
    if (const auto id = load<std::uint16_t>(data); id < ledger.tracepoints.size()) point = ledger.tracepoints[id];
    time += ledger.clock_offset;
  }

  [[nodiscard]] std::uint32_t task() const { return load<std::uint32_t>(data + kTaskAt); }
  [[nodiscard]] bool in_interrupt() const { return (data[kFlagsAt] & kInInterrupt) != 0; }

  [[nodiscard]] Bytes from_field(std::size_t index) const {
    return point.offsets[index] == 0 ? Bytes()
                                     : Bytes(data, size).subspan(std::min<std::size_t>(point.offsets[index], size));
  }
  template <class Number = std::uint32_t>
  [[nodiscard]] Number field(std::size_t index) const {
    return ByteReader(from_field(index)).fixed<Number>();
  }
  [[nodiscard]] std::string_view text(std::size_t index) const {
    const std::string_view rest = as_text(from_field(index));
    return rest.substr(0, rest.find('\0'));
  }

  Tracepoint point{};
};

void FtraceRouter::add_sites(FtraceLedger& ledger, EventSink& sink) {
  ledger.wake_site = sink.site(kWakeUpSite);
  ledger.reason_site = sink.site(kSwitchReasonSite);
  ledger.lost_site = sink.site(kLostSite);
}

SiteId FtraceRouter::add_site(EventSink& sink, std::string_view tracepoint, std::string_view format) {
  return sink.site(
      {.flags = kOwnSite, .type = "kernel", .name = tracepoint, .fields = kKernelFields, .detail = format});
}

// The kernel keeps the names of the tasks that it traced last, also of those that have ended.
std::string_view FtraceRouter::name_of(std::uint32_t kernel_id) {
  if (kernel_id == 0) return "idle";
  if (!names_) {
    const File file = File::open(tracefs_.path("saved_cmdlines").c_str(), File::Access::read);
    names_buffer_[0] = '\n';
    names_ = as_text(Bytes(names_buffer_).first(1 + file.read_at(0, std::span(names_buffer_).subspan(1))));
  }
  const auto key = FixedText<16>::of('\n', kernel_id, ' ');
  const std::size_t at = names_->find(key);
  if (at == std::string_view::npos) return "";
  std::string_view rest = names_->substr(at + key.view().size());
  return take_until(rest, "\n");
}

// Inside a pid namespace, the id by which the process knows a new thread is what clone() returns to its parent. Returns
// false if that has yet to come.
bool FtraceRouter::follow_birth(const View& record, std::span<const FtraceRecord> later) {
  const std::uint32_t child = record.field(0);
  const bool ours = ledger_.threads.find(record.task()) != 0 && (record.field(1) & CLONE_THREAD) != 0;
  if (!ours || !ledger_.in_namespace) {
    ledger_.set_thread(child, ours ? child : 0);
    return true;
  }
  for (const FtraceRecord& each : later) {
    const View result(each, ledger_);
    if (result.point.role != Role::clone_result || result.task() != record.task()) continue;
    ledger_.set_thread(child, static_cast<std::uint32_t>(std::max(result.field<std::int32_t>(0), 0)));
    return true;
  }
  return false;
}

void FtraceRouter::follow_probe(const View& record) {
  if (record.point.role == Role::marker && record.text(0).starts_with(kProbeMark)) {
    prober_ = record.task();
    // A probe of thread 0 identifies the writer itself.
    if (parse_number(trim(record.text(0).substr(kProbeMark.size())), probed_) && probed_ == 0) ledger_.writer = prober_;
  } else if (record.point.role == Role::probe && record.task() == prober_ && probed_ != 0) {
    if (record.field(0) != 0) ledger_.set_thread(record.field(0), probed_);
    probed_ = 0;
  }
}

// `tid` is the thread of this process that the record involves, or 0.
void FtraceRouter::write(const View& record, std::uint32_t tid) {
  const bool machine = record.point.role == Role::machine;
  if (record.point.site == 0 || (tid == 0 && !machine && !ledger_.system)) return;
  const bool by_task = !machine && !record.in_interrupt() && record.task() != 0;
  const bool by_other = by_task && ledger_.threads.find(record.task()) == 0;
  KernelOwner owner = KernelOwner::this_process;
  if (tid == 0) {
    if (by_task && record.task() == ledger_.writer) return;
    owner = by_task ? KernelOwner::other_task : KernelOwner::machine;
    if (by_task && !ledger_.in_namespace) tid = record.task();
  }
  sink_.add_record({record.point.site,
                    record.time,
                    {tid, record.cpu, static_cast<Word>(owner)},
                    {by_other ? name_of(record.task()) : "", as_text({record.data, record.size})}});
}

void FtraceRouter::route_scheduling(const View& record) {
  const bool is_switch = record.point.role == Role::task_switch;
  const std::uint32_t actor = record.in_interrupt() && !is_switch ? 0 : ledger_.threads.find(record.task());
  const std::uint32_t subject = ledger_.threads.find(record.field(0));
  // Record that the writer took a thread's CPU, but nothing else about the writer.
  if (ledger_.writer != 0 && record.field(0) == ledger_.writer && !(is_switch && actor != 0)) return;
  write(record, actor != 0 ? actor : subject);

  if (is_switch && actor != 0) {
    const std::string_view next =
        record.field(0) == 0 || record.text(2).empty() ? name_of(record.field(0)) : record.text(2);
    sink_.add_record({ledger_.reason_site, record.time, {actor, subject}, {state_name(record.field(1)), next}});
  } else if (record.point.role == Role::wake && subject != 0) {
    const std::string_view waker = record.in_interrupt() ? "interrupt" : name_of(record.task());
    sink_.add_record({ledger_.wake_site, record.time, {subject, record.cpu, actor}, {waker}});
  }
}

// Any task may issue a request, and it completes in an interrupt. So it is attributed to the thread that last queued
// I/O at the same device and sector.
std::uint32_t FtraceRouter::owner_of_request(const View& record, std::uint32_t own_context) {
  if (record.point.offsets[1] == 0) return own_context;
  const auto place = [&](std::size_t sector_field) {
    // A flush has no sector, which is 0 in some records and all ones in others.
    const auto sector = record.field<std::uint64_t>(sector_field);
    return std::rotl(std::uint64_t{record.field(0)}, 32) * 0x10001 ^ (sector == ~0ULL ? 0 : sector);
  };
  if (record.point.role == Role::block_start) ledger_.requests.set(place(1), own_context);
  const std::uint32_t owner = ledger_.requests.find(place(1));
  if (record.point.role == Role::block_split) ledger_.requests.set(place(2), owner);
  return owner;
}

void FtraceRouter::route(const View& record) {
  const std::uint32_t context = record.in_interrupt() ? 0 : ledger_.threads.find(record.task());
  switch (record.point.role) {
    case Role::none:
      return;
    case Role::machine:
      return write(record, 0);
    case Role::about_task:
    case Role::wake:
    case Role::task_switch:
      return route_scheduling(record);
    case Role::block_start:
    case Role::block_split:
    case Role::block:
      return write(record, owner_of_request(record, context));
    case Role::death:
      write(record, context);
      return ledger_.set_thread(record.task(), 0);
    case Role::marker:
    case Role::probe:
      follow_probe(record);
      [[fallthrough]];
    default:
      return write(record, context);
  }
}

FtraceRouter::Drained FtraceRouter::drain(FtraceRings& rings, Drain how) {
  // Records after this instant are kept for later: they may depend on one that reaches a ring after it has been read.
  const Nanos until = monotonic_now();
  const std::uint64_t lost_in_kill = how == Drain::after_death ? ledger_.unjournaled : 0;
  std::span<FtraceRecord> records = rings.read(ledger_, until - ledger_.clock_offset);
  Drained drained{.any = !records.empty()};
  Nanos last = until;
  names_.reset();
  for (; !records.empty(); records = records.subspan(1)) {
    const View record(records.front(), ledger_);
    if ((how == Drain::usual && record.time > until) || (how == Drain::after_death && ledger_.live_threads == 0)) break;
    if (record.point.role == Role::birth && !follow_birth(record, records) && how == Drain::usual &&
        record.time > until - kLongestClone) {
      break;
    }
    route(record);
    ledger_.journal.routed_until = std::max(ledger_.journal.routed_until, records.front().time);
    ledger_.unjournaled = std::min<std::uint64_t>(ledger_.unjournaled, records.size() - 1);
    last = record.time;
  }
  rings.keep(records);
  if (how == Drain::after_death) ledger_.unjournaled = 0;
  if (lost_in_kill != 0) sink_.add_lost(last, lost_in_kill);

  // The machine's rings go on filling after the process has gone.
  if (how == Drain::after_death ? ledger_.live_threads != 0 : how == Drain::last || rings.were_filling()) {
    const std::uint64_t dropped = rings.dropped();
    drained.overran = dropped > ledger_.dropped;
    if (drained.overran) sink_.add_lost(last, dropped - std::exchange(ledger_.dropped, dropped));
  }
  return drained;
}

}  // namespace tacho
