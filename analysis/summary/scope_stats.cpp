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

const ScopeDetails ScopeStats::kNoDetails;

void ScopeStats::add(const Scope& scope, Layout layout) {
  const bool is_flat = layout == Layout::flat;
  add_times(scope.begin, scope.duration, scope.self, is_flat ? scope.repeated.duration : 0);
  if (scope.off != OffCpu()) change_details().off += is_flat ? scope.off - scope.repeated.off : scope.off;
  if (scope.restored) ++change_details().restored;
  if (!scope.gains.empty() || !scope.no_gains.empty()) add_gains(scope, layout);
}

void ScopeStats::add_work(const Scope& scope) {
  ++change_details().work;
  add_gains(scope, Layout::flat);
}

void ScopeStats::add_unfinished(Nanos lasted) {
  ScopeDetails& details = change_details();
  ++details.open;
  details.longest_open = std::max(details.longest_open, lasted);
}

void ScopeStats::add_times(Nanos begin, Nanos duration, Nanos self_time, Nanos repeated_time) {
  total = OffCpu::add_capped(total, duration - repeated_time);
  repeated = OffCpu::add_capped(repeated, repeated_time);
  self = OffCpu::add_capped(self, self_time);
  add_duration(begin, duration);
}

void ScopeStats::add_counter(std::size_t index, const CounterTotal& more) {
  std::vector<CounterTotal>& counters = change_details().counters;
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
  total = OffCpu::add_capped(total, other.total);
  repeated = OffCpu::add_capped(repeated, other.repeated);
  self = OffCpu::add_capped(self, other.self);
  if (std::pair(other.durations.greatest(), -other.longest_begin) > std::pair(durations.greatest(), -longest_begin))
    longest_begin = other.longest_begin;
  durations.merge(other.durations);
  if (!other.details_) return;
  ScopeDetails& sum = change_details();
  const ScopeDetails& more = *other.details_;
  sum.off += more.off;
  sum.open += more.open;
  sum.longest_open = std::max(sum.longest_open, more.longest_open);
  sum.restored += more.restored;
  sum.spans += more.spans;
  sum.work += more.work;
  for (std::size_t index = 0; index < more.counters.size(); ++index) add_counter(index, more.counters[index]);
}

std::optional<Nanos> ScopeStats::percentile(double percent) const {
  return count() > 0 ? std::optional(durations.percentile(percent)) : std::nullopt;
}

std::optional<Nanos> ScopeStats::mean() const {
  return count() > 0 ? std::optional((total + repeated) / static_cast<Nanos>(count())) : std::nullopt;
}

CounterTotal ScopeStats::counter(std::size_t index) const {
  return index < details().counters.size() ? details().counters[index] : CounterTotal();
}

}  // namespace tacho
