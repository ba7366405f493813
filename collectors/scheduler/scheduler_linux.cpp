#include "collectors/scheduler/scheduler.hpp"

#include <algorithm>

#include "platform/clock.hpp"

namespace tacho {
namespace {

// A kill loses what is still in the kernel's rings, so they are read at least once in the idle interval. While threads
// are switching they are read more often, to lose less.
constexpr Nanos kBusyInterval = 20 * kMillisecond;
constexpr Nanos kIdleInterval = 95 * kMillisecond;
constexpr Nanos kLongestThreadSearchInterval = 500 * kMillisecond;
constexpr Nanos kTotalsInterval = 500 * kMillisecond;

// An interval is at least this many times as long as the last collection took, which limits the cost to 1% of a CPU.
constexpr Nanos kDutyCycle = 100;

}  // namespace

Mapped<SchedulerCollector> SchedulerCollector::start(CollectorContext& context) {
  if (!context.selection.switches) return {};
  auto collector = Mapped<SchedulerCollector>::make(context);
  if (!collector) context.refusal(kSwitches).assign(kOutOfMemory);
  return collector;
}

SchedulerCollector::SchedulerCollector(CollectorContext& context)
    : context_(context),
      switches_(context.sink, context.findings, threads_),
      totals_(context.sink, threads_, last_samples_) {
  if (switches_.start(context.caller, context.refusal(kSwitches))) {
    detail_ = Detail::switches;
    next_ = monotonic_now() + kBusyInterval;
  } else if (totals_.start(context.caller)) {
    detail_ = Detail::totals;
    next_ = monotonic_now() + kTotalsInterval;
  }
}

Nanos SchedulerCollector::collect(bool force) {
  const Nanos now = monotonic_now();
  const bool due = force || now >= next_;
  const bool may_search = now >= next_thread_search_;
  if (detail_ == Detail::switches &&
      (switches_.rings().needs_draining() || due || (may_search && switches_.may_miss_threads()))) {
    const Nanos before = thread_cpu_time();
    const bool searches = may_search && switches_.may_miss_threads();
    const bool busy = switches_.collect(searches);
    const Nanos rest = (thread_cpu_time() - before) * kDutyCycle;
    next_ = now + (busy ? std::clamp(rest, kBusyInterval, kIdleInterval) : kIdleInterval);
    if (searches) next_thread_search_ = now + std::min(rest, kLongestThreadSearchInterval);
  } else if (detail_ == Detail::totals && due) {
    const Nanos before = thread_cpu_time();
    totals_.collect_all(force);
    next_ = now + std::max((thread_cpu_time() - before) * kDutyCycle, kTotalsInterval);
  } else if (detail_ == Detail::totals) {
    totals_.collect_ended();
  }
  return detail_ == Detail::nothing || context_.writer_wakes_often ? kNever : next_;
}

std::optional<int> SchedulerCollector::descriptor() const {
  return detail_ == Detail::switches ? std::optional(switches_.rings().descriptor()) : std::nullopt;
}

bool SchedulerCollector::describe_switches(ByteWriter& out) const {
  constexpr std::string_view kNoTotals = "/proc/thread-self/schedstat cannot be read";
  write_record(out, "source", "CSWITCH", detail_ == Detail::switches ? 1 : 0, context_.refusal(kSwitches));
  if (detail_ == Detail::switches && switches_.is_by_thread()) write_record(out, "late_switches");
  write_record(out, "source", "schedstat", knows_waits_ ? 1 : 0, knows_waits_ ? "" : kNoTotals);
  return true;
}

bool SchedulerCollector::thread_ending() {
  if (detail_ != Detail::totals) return false;
  const Nanos now = monotonic_now();
  const std::optional<Nanos> waiting = own_waiting_time();
  return waiting && last_samples_.leave({current_tid(), now, thread_cpu_time(), *waiting});
}

}  // namespace tacho
