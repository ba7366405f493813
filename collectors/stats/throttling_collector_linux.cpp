#include "collectors/stats/throttling_collector.hpp"

#include <algorithm>
#include <ctime>

#include "collectors/common/tasks.hpp"
#include "collectors/stats/system_stats.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

// The time between readings while the program runs under a quota, and so the precision of a throttling's position.
constexpr Nanos kInterval = 10 * kMillisecond;
// If the writer wakes for other work at least this long after a reading, it takes the next one and saves a wake-up.
constexpr Nanos kShortestInterval = kInterval / 2;
// Without a visible quota, the writer is never woken for a reading, and takes one at most this often.
constexpr Nanos kRelaxedInterval = 60 * kMillisecond;
// The time between checks for a new cgroup or quota, while the program runs.
constexpr Nanos kRefreshInterval = 250 * kMillisecond;

// The program counts as running until it has taken longer than kIdleAfter to use kActiveCpuTime. A throttled program
// uses none, and kIdleAfter is longer than the usual period of 100 ms.
constexpr Nanos kActiveCpuTime = kMillisecond;
constexpr Nanos kIdleAfter = 150 * kMillisecond;

constexpr std::array kCounters = {SystemStats::kThrottled, SystemStats::kThrottledPeriods};

std::string_view counter_name(SystemStats::Counter counter) { return SystemStats::definitions()[counter].name; }

}  // namespace

ReadingInterval::Part ReadingInterval::locate(const CpuCgroup::Throttling& throttling) const {
  if (due == 0 || throttling.periods > 1) return {from, to};

  // The writer is in the cgroup too. If it woke late by at most twice the throttled time, throttling delayed it.
  const auto amount = static_cast<Nanos>(throttling.nanoseconds);
  const Nanos delay = std::max<Nanos>(to - due, 0);
  const Nanos lateness = 2 * amount >= delay ? delay : 0;
  if (lateness >= kInterval) {
    // Other CPUs may have had a little quota left when the writer's CPU was stopped. Afterwards the writer may have
    // waited for a busy CPU, for which a third of its delay is allowed.
    const Nanos first = due + std::min(lateness / 2, kInterval);
    return {first, std::max(first, std::min(from + amount, to - std::max(lateness / 3, kInterval)))};
  }

  // The amount is a sum over CPUs, one of which may have had only the writer. If several threads ran at once, scale it:
  // they were stopped for the fraction stopped / (stopped + CPU time) of the interval.
  const Nanos length = to - from;
  Nanos stopped = amount - lateness;
  if (stopped > 0 && 2 * program_cpu_time > 3 * length) {
    const double share = static_cast<double>(stopped) / static_cast<double>(stopped + program_cpu_time);
    stopped = static_cast<Nanos>(share * static_cast<double>(length));
  }
  // The throttling ended after `from` and by `to`, so it began by `to - stopped`.
  return {from, std::clamp(to - stopped, from, to)};
}

// Throttling is a part of the preempted time, so it is recorded along with any source that measures that.
Mapped<ThrottlingCollector> ThrottlingCollector::start(CollectorContext& context) {
  const bool requested = context.wants(kProcessMemory);
  if (!requested && !context.selection.switches && !context.selection.thread_times) return {};
  return Mapped<ThrottlingCollector>::make(context.sink, context.findings, context.caller, requested);
}

ThrottlingCollector::ThrottlingCollector(EventSink& sink, Findings& findings, const CollectorThread& caller,
                                         bool requested, std::string_view proc)
    : sink_(sink),
      findings_(findings),
      on_own_thread_(caller.is_ours),
      cgroup_(proc),
      read_at_(monotonic_now()),
      refreshed_at_(read_at_),
      cpu_time_at_reading_(program_cpu_time()),
      active_at_(read_at_),
      cpu_time_when_active_(cpu_time_at_reading_) {
  const std::string_view refusal = cgroup_.quota() ? "" : cgroup_.blind_spot();
  if (requested || refusal.empty()) announce(refusal);
  if (!requested) return;
  findings_.source(counter_name(SystemStats::kThrottledPeriods), refusal);
  if (refusal.empty()) write(read_at_, {});
}

Nanos ThrottlingCollector::program_cpu_time() const {
  const Nanos all_threads = process_cpu_time();
  return all_threads - (on_own_thread_ ? thread_cpu_time() : 0);
}

void ThrottlingCollector::announce(std::string_view refusal) {
  announced_ = true;
  findings_.source(counter_name(SystemStats::kThrottled), refusal);
}

void ThrottlingCollector::write(Nanos time, const CpuCgroup::Throttling& throttling) {
  const std::array values = {throttling.nanoseconds, throttling.periods};
  for (std::size_t i = 0; i < kCounters.size(); ++i) {
    // The count of throttled periods is known only for a quota that this process can see.
    if (kCounters[i] == SystemStats::kThrottledPeriods && ever_throttled_ && !cgroup_.quota() && values[i] == 0)
      continue;
    if (sites_[i] == 0) sites_[i] = SystemStats::add_site(sink_, kCounters[i], false);
    sink_.add_record({sites_[i], time, {values[i]}});
  }
}

Nanos ThrottlingCollector::collect(bool force) {
  const Nanos now = monotonic_now();
  const bool limited = cgroup_.quota() || ever_throttled_;
  if (!force && now - read_at_ < (limited ? kShortestInterval : kRelaxedInterval)) {
    return due_ != 0 ? due_ : now + kSecond;
  }

  const Nanos cpu_time = program_cpu_time();
  if (cpu_time - cpu_time_when_active_ >= kActiveCpuTime) {
    active_at_ = now;
    cpu_time_when_active_ = cpu_time;
  }
  const bool active = now - active_at_ < kIdleAfter;
  const bool refreshes = force || (now - refreshed_at_ >= kRefreshInterval && active_at_ > refreshed_at_);
  // A quota that is found only now may have throttled the program ever since the last check.
  const Nanos refreshed_before = refreshes ? std::exchange(refreshed_at_, now) : now;
  if (refreshes) cgroup_.refresh();
  const bool found_quota = !limited && cgroup_.quota();
  if (found_quota && !announced_) announce("");

  const bool reads = limited || active || refreshes;
  const CpuCgroup::Throttling throttling = reads ? cgroup_.take_throttling() : CpuCgroup::Throttling();
  // The writer itself may have been throttled since `now`.
  const Nanos read_at = monotonic_now();
  const ReadingInterval interval{.from = found_quota ? refreshed_before : read_at_,
                                 .due = due_,
                                 .to = read_at,
                                 .program_cpu_time = cpu_time - std::exchange(cpu_time_at_reading_, cpu_time)};
  if (throttling.nanoseconds != 0 || throttling.periods != 0) {
    ever_throttled_ = true;
    const ReadingInterval::Part part = interval.locate(throttling);
    write(part.from, {});
    write(part.to, throttling);
    if (part.to < read_at) write(read_at, {});
  }
  read_at_ = read_at;

  const bool hurries = on_own_thread_ && active && (cgroup_.quota() || ever_throttled_);
  due_ = hurries ? read_at + kInterval : 0;
  return hurries ? due_ : read_at + kSecond;
}

}  // namespace tacho
