#include "collectors/stalls/watch_plan.hpp"

#include <algorithm>
#include <utility>

namespace tacho {
namespace {

// A routine wait is recorded once it lasts this many times the usual one: with half the budget left, and with none.
constexpr double kMinMultiple = 3;
constexpr double kGreatestMultiple = 12;

// Inspections that are due this close together share one wake-up.
constexpr Nanos kEarliness = kMillisecond / 2;

// An exponential moving average of a thread's waits, with a limit on how far one very long wait can raise it.
Nanos usual_after(Nanos usual, Nanos wait) {
  const Nanos most = std::max(usual / 2, 2 * kMillisecond);
  return std::min(usual + std::min((std::max<Nanos>(wait, 0) - usual) / 4, most), kHangThreshold);
}

}  // namespace

void CpuBudget::refill(Nanos now) {
  balance_ = std::min(balance_ + (now - std::exchange(refilled_, now)) / divisor_, kCapacity);
}

double CpuBudget::shortage() const {
  return std::clamp(1 - 2 * static_cast<double>(balance_) / static_cast<double>(kCapacity), 0.0, 1.0);
}

void WatchedThread::note_event(Nanos time, Nanos last_check) {
  if (has_events) usual_wait = usual_after(usual_wait, last_check - quiet_since);
  has_events = true;
  last_event = time;
  quiet_since = std::max(quiet_since, time);
  still_from = 0;
}

Nanos WatchedThread::note_cpu_time(Nanos reading, Nanos now) {
  const Nanos ran = read_at == 0 ? 0 : reading - cpu_time;
  // The thread's wait cannot have begun before it had run for `ran` since the last reading.
  const Nanos earliest = std::min(read_at + ran, now);
  if (ran != 0 && still_from != 0) usual_wait = usual_after(usual_wait, now - quiet_since - ran);
  if (ran != 0) quiet_since = std::max(quiet_since, earliest);
  if (ran != 0 || still_from == 0) still_from = now;
  cpu_time = reading;
  read_at = now;
  return ran;
}

void WatchedThread::note_not_blocked(Nanos now) {
  usual_wait = usual_after(usual_wait, now - quiet_since);
  quiet_since = now;
  still_from = 0;
}

Nanos WatchedThread::threshold(double shortage, Nanos slow_interval, Nanos lowest) const {
  if ((in_scope || holds_mutex) && shortage == 0) return lowest;
  const double multiple = kMinMultiple + (kGreatestMultiple - kMinMultiple) * shortage;
  const auto unusual = static_cast<Nanos>(multiple * static_cast<double>(usual_wait));
  return std::min(std::max(unusual, has_events || holds_mutex ? lowest : slow_interval), kHangThreshold);
}

WatchedThread::Step WatchedThread::next_step(Nanos threshold, Nanos lowest) const {
  const Nanos due = quiet_since + threshold;
  const Nanos first_by = due - threshold / kConfirmationDivisor;
  const Nanos first_from = first_by - lowest / 2;
  if (still_from == 0 || read_at < first_from) return {first_from, first_by, false};
  // The less certain the start of the wait is, the longer the thread must be seen not to run. Otherwise the last of
  // many short waits would be mistaken for one long wait.
  const Nanos confirmed =
      std::max(due, still_from + std::max(threshold, still_from - quiet_since) / kConfirmationDivisor);
  return {confirmed - kEarliness, confirmed, true};
}

}  // namespace tacho
