#include "analysis/summary/scope_stats.hpp"

namespace tacho {

TimeParts parts_of(Nanos total, const OffCpu& off, KnownStates known) {
  const Nanos on_threads = total - off.suspended;
  if (!known.any() || (on_threads > 0 && off.unknown - off.unsplit == on_threads))
    return {{}, {}, {}, on_threads, false, off.suspended};
  TimeParts parts{total - off.total(), off.preempted, off.blocked, off.unknown,
                  off.estimated > 0,   off.suspended, off.unsplit};
  if (known.page_faults) {
    parts.page_faults = off.page_faults;
    parts.major_faults = off.major_faults;
  } else if (!known.switches) {
    parts.preempted = parts.blocked = std::nullopt;
  }
  return parts;
}

void ScopeStats::add_counter(std::size_t index, const CounterTotal& more) {
  if (index >= counters.size()) counters.resize(index + 1);
  CounterTotal& sum = counters[index];
  sum.amount += more.amount;
  sum.repeated += more.repeated;
  sum.scopes += more.scopes;
  sum.off_pmu += more.off_pmu;
  sum.failed += more.failed;
  sum.time += more.time;
  sum.off_pmu_time += more.off_pmu_time;
  sum.estimated |= more.estimated;
}

void ScopeStats::add_gains(const Scope& scope, Layout layout) {
  const auto time = static_cast<double>(
      std::max<Nanos>(scope.duration - scope.off.preempted - scope.off.blocked - scope.off.unsplit, 0));
  for (const CounterGain& gain : scope.gains) {
    add_counter(gain.counter, {.amount = gain.amount,
                               .repeated = layout == Layout::flat ? gain.repeated : 0,
                               .scopes = 1,
                               .time = time,
                               .estimated = gain.how == Counted::by_estimate});
  }
  for (const CounterGain& lack : scope.no_gains) {
    add_counter(lack.counter, lack.how == Counted::off_pmu ? CounterTotal{.off_pmu = 1, .off_pmu_time = time}
                                                           : CounterTotal{.failed = 1});
  }
}

void ScopeStats::merge(const ScopeStats& other) {
  count += other.count;
  open += other.open;
  restored += other.restored;
  spans += other.spans;
  work += other.work;
  total = OffCpu::add_capped(total, other.total);
  repeated = OffCpu::add_capped(repeated, other.repeated);
  self = OffCpu::add_capped(self, other.self);
  shortest = std::min(shortest, other.shortest);
  longest = std::max(longest, other.longest);
  durations.merge(other.durations);
  off += other.off;
  for (std::size_t index = 0; index < other.counters.size(); ++index) add_counter(index, other.counters[index]);
}

std::optional<Nanos> ScopeStats::percentile(unsigned percent) const {
  if (count == 0) return std::nullopt;
  const std::uint64_t rank = (count * percent + 99) / 100;
  if (rank <= 1) return shortest;
  if (rank >= count) return longest;
  return std::clamp(durations.at_rank(rank), shortest, longest);
}

std::optional<Nanos> ScopeStats::mean() const {
  if (count == 0) return std::nullopt;
  return (total + repeated) / static_cast<Nanos>(count);
}

CounterTotal ScopeStats::counter(std::size_t index) const {
  return index < counters.size() ? counters[index] : CounterTotal();
}

}  // namespace tacho
