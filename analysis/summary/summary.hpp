// The statistics behind `tacho report`, gathered in one pass.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "analysis/summary/call_tree.hpp"
#include "analysis/summary/counter_stats.hpp"
#include "analysis/summary/kernel_stats.hpp"
#include "analysis/model/locks.hpp"
#include "analysis/summary/plots.hpp"
#include "analysis/summary/pools.hpp"
#include "analysis/summary/scope_counters.hpp"
#include "analysis/summary/scope_stats.hpp"
#include "analysis/summary/stall_rows.hpp"

namespace tacho {

// How many finished threads keep a row of their own, so that memory does not follow the trace's length.
constexpr std::size_t kFinishedThreadRows = 2000;

struct ReportOptions {
  TimeRange range;                                           // in which scopes and frames must begin
  std::optional<std::unordered_set<std::uint64_t>> threads;  // by serial
  bool tree = false;
  bool by_thread = false;
  bool plots = false;
  bool without_preemption = false;  // rows then have only durations, each less its waits for a CPU
  std::size_t finished_threads = kFinishedThreadRows;
};

struct ThreadRow {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t serial = 0;
  std::string name;
  std::uint64_t folded = 0;  // above 0, the row stands for that many finished threads, and the fields above are unset

  std::uint64_t scope_count = 0;
  ThreadClock::Totals time;
  bool has_os_totals = false;  // from `thread_times`
  Nanos os_running = 0;
  Nanos os_waiting = 0;
  CallTree<ScopeStats> scopes;  // with ReportOptions::by_thread; one level deep without ReportOptions::tree

  // From switches if there are any, else from the OS's totals, which say nothing of the rest of the time.
  [[nodiscard]] TimeParts parts(KnownStates known) const;
};

struct CounterRow {
  Name name;  // its variant is the unit
  std::string label;
  CounterStats stats;
};

struct Report {
  CallTree<ScopeStats> scopes;       // one level deep, with spans; the work for an async span is in its row
  CallTree<ScopeStats> tree;         // with ReportOptions::tree, unless it is by thread
  CallTree<ScopeStats> frames;       // one level deep
  std::vector<CounterRow> counters;  // in the order of their labels
  std::map<NameId, std::uint64_t> instants;
  std::map<NameId, LockStats> locks;
  std::map<NameId, PoolStats> pools;
  std::map<NameId, ScopeStats> flows;  // from each begin to its end
  std::vector<ThreadRow> threads;      // in the order of their first events
  StallRows stalls;
  KernelStats kernel;
  std::optional<Plots> plots;  // with ReportOptions::plots
  ScopeCounters scope_counters;
  KnownStates known;
  bool has_moving_frames = false;  // a frame began on one thread and ended on another
};

// The serials of the threads that have this tid, or this name at any time. It takes a pass of its own, since a thread
// may be named after it has recorded.
std::unordered_set<std::uint64_t> find_threads(TraceReader& reader, const std::string& tid_or_name);

Report make_report(TraceReader& reader, const ReportOptions& options);

}  // namespace tacho
