#include "collectors/scheduler/scheduler.hpp"

#include <algorithm>

#include "platform/clock.hpp"

namespace tacho {
namespace {

// The kernel's rings die with the process, so they are never left for longer than the idle interval. While threads
// switch, a shorter one leaves less unknown after a kill.
constexpr Nanos kBusyInterval = 20 * kMillisecond;
constexpr Nanos kIdleInterval = 95 * kMillisecond;
constexpr Nanos kTotalsInterval = 500 * kMillisecond;

// Intervals grow so that collecting takes no more than this share of a CPU.
constexpr Nanos kDutyCycle = 100;

}  // namespace

SchedulerCollector::SchedulerCollector(EventSink& sink, const CollectorThread& caller)
    : switches_(sink, threads_), totals_(sink, threads_, last_samples_) {
  if (switches_.start(caller, reason_)) {
    detail_ = Detail::switches;
    next_ = monotonic_now() + kBusyInterval;
  } else if (totals_.start(caller)) {
    detail_ = Detail::totals;
    next_ = monotonic_now() + kTotalsInterval;
  }
}

Nanos SchedulerCollector::collect(bool now_or_never) {
  const Nanos now = monotonic_now();
  const bool due = now_or_never || now >= next_;
  if (detail_ == Detail::switches && (due || switches_.events().filling())) {
    const Nanos before = thread_cpu_time();
    const bool busy = switches_.collect();
    next_ = now + (busy ? std::clamp((thread_cpu_time() - before) * kDutyCycle, kBusyInterval, kIdleInterval)
                        : kIdleInterval);
  } else if (detail_ == Detail::totals && due) {
    const Nanos before = thread_cpu_time();
    totals_.collect_all(now_or_never);
    next_ = now + std::max((thread_cpu_time() - before) * kDutyCycle, kTotalsInterval);
  } else if (detail_ == Detail::totals) {
    totals_.collect_ended();
  } else if (due) {
    next_ = now + kSecond;
  }
  return next_;
}

bool SchedulerCollector::thread_ending() {
  if (detail_ != Detail::totals) return false;
  const Nanos now = monotonic_now();
  const std::optional<Nanos> waiting = own_waiting_time();
  return waiting && last_samples_.leave({current_tid(), now, thread_cpu_time(), *waiting});
}

}  // namespace tacho
