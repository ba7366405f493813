// The figures of one row of a report.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "analysis/model/scope_walker.hpp"
#include "analysis/summary/distribution.hpp"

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
  std::uint64_t off_pmu = 0;   // scopes without an amount: the counter was off the PMU,
  std::uint64_t failed = 0;    // or reading it failed
  double time = 0;             // that `scopes` may have spent on a CPU
  double off_pmu_time = 0;
  bool estimated = false;
};

// The figures that a row of plain scopes has no need of.
struct ScopeDetails {
  OffCpu off;
  std::uint64_t open = 0;
  Nanos longest_open = 0;  // how long an unfinished scope had lasted at least
  std::uint64_t restored = 0;
  std::uint64_t spans = 0;             // the finished ones that were on no thread's stack
  std::uint64_t work = 0;              // scopes that worked for async spans, which have no duration of their own here
  std::vector<CounterTotal> counters;  // by the index in ScopeWalker::counters(); may be shorter
};

// How many durations of this name are kept exactly. The names that come first in a trace get the most, so that a trace
// with few names has exact percentiles for long, and one with very many still fits in memory.
constexpr std::uint32_t exact_capacity_for(NameId name) { return name < 256 ? 8192 : name < 2048 ? 1024 : 256; }

class ScopeStats {
 public:
  // In a tree, a recursive call has a row of its own and so repeats nothing in this one.
  enum class Layout : std::uint8_t { flat, tree };

  void add(const Scope& scope, Layout layout = Layout::flat);
  void add_work(const Scope& scope);
  void add_unfinished(Nanos lasted);
  void add_times(Nanos begin, Nanos duration, Nanos self_time = 0, Nanos repeated_time = 0);

  // Its times are too short for any sum to overflow.
  TACHO_ALWAYS_INLINE void add_plain(const Node& node) {
    total += node.duration;
    self += node.self;
    add_duration(node.time, node.duration);
  }

  // After add_plain(), for a scope that is a recursive call, or else one of whose time nothing is known.
  void correct_plain(const Node& node, bool is_recursive) {
    if (is_recursive) {
      total -= node.duration;
      repeated += node.duration;
    } else {
      change_details().off.unknown += node.duration;
    }
  }

  void merge(const ScopeStats& other);

  [[nodiscard]] std::uint64_t count() const { return durations.count(); }

  // Each is absent if no scope finished. The percentile 0 is the shortest, and 100 the longest.
  [[nodiscard]] std::optional<Nanos> percentile(double percent) const;
  [[nodiscard]] std::optional<Nanos> mean() const;

  [[nodiscard]] const ScopeDetails& details() const { return details_ ? *details_ : kNoDetails; }
  ScopeDetails& change_details() { return *(details_ ? details_ : details_ = std::make_unique<ScopeDetails>()); }

  [[nodiscard]] CounterTotal counter(std::size_t index) const;

  // How many scopes could have read the counters.
  [[nodiscard]] std::uint64_t countable() const { return count() - details().spans + details().work; }

  Nanos total = 0;  // counts the time in recursive calls once
  Nanos self = 0;
  Distribution<Nanos> durations;
  Nanos repeated = 0;       // what the sum of the durations has beyond the total
  Nanos longest_begin = 0;  // of the first that has the longest duration

 private:
  static const ScopeDetails kNoDetails;

  TACHO_ALWAYS_INLINE void add_duration(Nanos begin, Nanos duration) {
    if (duration >= durations.greatest()) [[unlikely]]
      longest_begin = duration > durations.greatest() ? begin : std::min(begin, longest_begin);
    durations.add(duration);
  }

  void add_gains(const Scope& scope, Layout layout);
  void add_counter(std::size_t index, const CounterTotal& more);

  std::unique_ptr<ScopeDetails> details_;
};

}  // namespace tacho
