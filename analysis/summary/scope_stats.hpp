// The figures of one row of a report.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "analysis/summary/distribution.hpp"
#include "analysis/model/scope_walker.hpp"

namespace tacho {

// A duration's parts as users see them. What the trace cannot tell for any of it is absent.
struct TimeParts {
  std::optional<Nanos> running;
  std::optional<Nanos> preempted;
  std::optional<Nanos> blocked;
  Nanos unknown = 0;
  bool estimated = false;
  Nanos suspended = 0;
  Nanos off_cpu = 0;  // the part of `unknown` that was either preempted or blocked
  std::optional<std::int64_t> page_faults = {};
  std::optional<std::int64_t> major_faults = {};
};

TimeParts parts_of(Nanos total, const OffCpu& off, KnownStates known);

struct CounterTotal {
  std::uint64_t amount = 0;
  std::uint64_t repeated = 0;  // the part of `amount` that recursion has counted more than once
  std::uint64_t scopes = 0;    // that have an amount
  std::uint64_t off_pmu = 0;   // these two are the others that tried
  std::uint64_t failed = 0;
  double time = 0;  // that `scopes` may have spent on a CPU
  double off_pmu_time = 0;
  bool estimated = false;
};

struct ScopeStats {
  std::uint64_t count = 0;
  Nanos total = 0;     // counts the time in recursive calls once
  Nanos repeated = 0;  // what the sum of the durations has beyond that
  Nanos self = 0;
  Nanos shortest = std::numeric_limits<Nanos>::max();
  Nanos longest = 0;
  Histogram durations;
  OffCpu off;
  std::uint64_t open = 0;
  std::uint64_t restored = 0;
  std::uint64_t spans = 0;             // those of `count` that were on no thread's stack
  std::uint64_t work = 0;              // scopes that worked for async spans, and are not in `count`
  std::vector<CounterTotal> counters;  // by the index in ScopeWalker::counters(); may be shorter

  // In a tree, a recursive call has a row of its own and so repeats nothing in this one.
  enum class Layout : std::uint8_t { flat, tree };

  void add(const Scope& scope, Layout layout = Layout::flat) {
    const bool is_flat = layout == Layout::flat;
    add_times(scope.duration, scope.self, is_flat ? scope.repeated.duration : 0);
    off += is_flat ? scope.off - scope.repeated.off : scope.off;
    if (scope.restored) ++restored;
    if (!scope.gains.empty() || !scope.no_gains.empty()) add_gains(scope, layout);
  }
  void add_work(const Scope& scope) {
    ++work;
    add_gains(scope, Layout::flat);
  }

  // All that add() does for a scope that has no details.
  void add_times(Nanos duration, Nanos self_time, Nanos repeated_time = 0) {
    ++count;
    total = OffCpu::add_capped(total, duration - repeated_time);
    repeated = OffCpu::add_capped(repeated, repeated_time);
    self = OffCpu::add_capped(self, self_time);
    shortest = std::min(shortest, duration);
    longest = std::max(longest, duration);
    durations.add(duration);
  }

  void merge(const ScopeStats& other);

  // By nearest rank: 0 gives the shortest and 100 the longest. Absent if no scope finished.
  [[nodiscard]] std::optional<Nanos> percentile(unsigned percent) const;
  [[nodiscard]] std::optional<Nanos> mean() const;
  [[nodiscard]] CounterTotal counter(std::size_t index) const;
  // How many scopes could have read the counters.
  [[nodiscard]] std::uint64_t countable() const { return count - spans + work; }

 private:
  void add_gains(const Scope& scope, Layout layout);
  void add_counter(std::size_t index, const CounterTotal& more);
};

}  // namespace tacho
