// What one pass over a trace adds up. `report`, the gates, `explain` and `view` all start from it.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "analysis/model/locks.hpp"
#include "analysis/summary/call_tree.hpp"
#include "analysis/summary/counter_stats.hpp"
#include "analysis/summary/kernel_stats.hpp"
#include "analysis/summary/measures.hpp"
#include "analysis/summary/plots.hpp"
#include "analysis/summary/pools.hpp"
#include "analysis/summary/scope_counters.hpp"
#include "analysis/summary/scope_selection.hpp"
#include "analysis/summary/scope_stats.hpp"
#include "analysis/summary/scope_table.hpp"
#include "analysis/summary/stall_rows.hpp"
#include "analysis/summary/tracks.hpp"

namespace tacho {

// How many finished threads keep a row of their own, so that memory does not follow the trace's length.
constexpr std::size_t kFinishedThreadRows = 2000;

struct SummaryOptions {
  GroupRanges range = {};                                         // in which scopes and frames must begin
  std::optional<std::unordered_set<std::uint64_t>> threads = {};  // by serial
  bool tree = false;
  bool by_thread = false;
  bool plots = false;
  bool without_preemption = false;  // rows then have only durations, each less its waits for a CPU
  bool scope_by_scope = false;      // the plain and slow way, which gives the same result; tests compare the two
  std::size_t finished_threads = kFinishedThreadRows;
  std::uint64_t skipped_values = 0;  // a warm-up: so many of each name's scopes, frames or values are left out
  MeasureOptions measures = {};
  ScopeSelection selection = {};
  bool durations_only = false;            // leaves out pools, flows, locks and counters
  ScopeVisitor* listener = nullptr;       // also hears of all frames, spans and scopes, and of runs in the range
  std::optional<std::size_t> group = {};  // the only group of recordings to read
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
  CallTree<ScopeStats> scopes;  // with SummaryOptions::by_thread; one level deep without SummaryOptions::tree

  // From switches if there are any, else from the OS's totals, which say nothing of the rest of the time.
  [[nodiscard]] TimeParts parts(KnownStates known) const;
};

struct CounterRow {
  NameId row;
  Name name;  // its variant is the unit
  std::string label;
  CounterStats stats;
};

// Of all the locks with one name.
struct LockStats {
  std::uint64_t acquired = 0;
  std::uint64_t gave_up = 0;
  ScopeStats waits;
  ScopeStats holds;
  std::map<std::optional<NameId>, Nanos> waited_behind;  // the time of the waits, by the scope of their main holder

  void add(const Event& event, const Locks::Outcome& outcome);
};

struct Summary {
  ScopeTable scopes;          // with spans; the work for an async span is in its row
  CallTree<ScopeStats> tree;  // with SummaryOptions::tree, unless it is by thread
  ScopeTable frames;
  std::vector<CounterRow> counters;  // in the order of their labels
  std::map<NameId, std::uint64_t> instants;
  std::map<NameId, LockStats> locks;
  std::map<NameId, PoolStats> pools;
  std::map<NameId, ScopeStats> flows;  // from each begin to its end
  std::vector<ThreadRow> threads;      // in the order of their first events
  TrackFigures tracks;
  StallRows stalls;
  KernelStats kernel;
  std::optional<Plots> plots;  // with SummaryOptions::plots
  ScopeCounters scope_counters;
  Measures measures;
  RowGroups groups;
  KnownStates known;
};

// The serials of the threads that have this tid, or this name at any time. It takes a pass of its own, since a thread
// may be named after it has recorded.
std::unordered_set<std::uint64_t> find_threads(Trace& trace, const std::string& tid_or_name);

Summary summarise(Trace& trace, const SummaryOptions& options);

}  // namespace tacho
