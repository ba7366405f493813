// What `tacho explain` asks of a pass over a trace, and what it gets. Names that are text are the reader's labels.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/thread_clock.hpp"
#include "analysis/summary/kernel_stats.hpp"
#include "analysis/symbols/stall_stacks.hpp"

namespace tacho {

enum class TimeKind : std::uint8_t {
  running,
  preempted,
  blocked,
  lock,
  suspended,
  throttled,
  tracer,
  unknown,
  off_cpu
};
constexpr std::array<std::string_view, 9> kTimeKindNames = {"running",   "preempted", "blocked", "lock",   "suspended",
                                                            "throttled", "tracer",    "unknown", "off_cpu"};

// A thread, or the fiber that it is running.
struct Actor {
  std::uint64_t recording = 0;  // its id
  std::uint32_t tid = 0;
  std::optional<std::uint64_t> fiber = {};
  std::string thread_name = {};

  static Actor of(const Thread& thread) {
    return {thread.recording->id, thread.tid, thread.fiber ? std::optional(thread.fiber->id) : std::nullopt,
            thread.name};
  }
  [[nodiscard]] bool is(const Actor& other) const {
    return recording == other.recording && fiber == other.fiber && (fiber || tid == other.tid);
  }
};

// Asks where some time went.
struct Probe {
  enum class Target : std::uint8_t {
    actor,  // a thread with all that it runs, or a fiber
    span,   // an async span of the actor's process
    cpu,    // all that ran there but the actor
  };

  Target target = Target::actor;
  Actor actor;
  Nanos from = 0;
  Nanos to = 0;
  NameId span = 0;
  Id id = {};
  std::uint32_t cpu = 0;
  bool detailed = true;  // otherwise it needs only times, calls and counters

  // A frame may spend a part of its time on another thread than the actor's.
  struct Share {
    std::uint32_t tid = 0;
    TimeRange own;    // the actor's part
    TimeRange other;  // that thread's
  };
  std::optional<Share> share = {};

  // The time in which a thread that serves the probe counts.
  [[nodiscard]] TimeRange part_of(const Thread& thread) const {
    return !share ? TimeRange{from, to} : thread.tid == share->tid ? share->other : share->own;
  }
};

struct HeldBy {
  std::string lock;
  std::optional<Actor> holder = {};
  std::optional<std::string> scope = {};  // in which it was taken
  Nanos from = 0;
  Nanos to = 0;
  std::uint64_t holds = 0;
};

// The time of one kind between two of an actor's own events.
struct Stretch {
  Nanos from = 0;
  Nanos to = 0;
  Nanos time = 0;
  Actor actor = {};
  std::optional<std::uint32_t> cpu = {};
  std::optional<Actor> other = {};  // the thread of the trace that woke it, or took it up after a suspension
  bool ended_by_other = false;      // which did not take it up
  std::string other_task = {};      // what else woke it or took its CPU
  std::size_t queued_before = 0;    // how many spans were waiting already when this one began to
  std::optional<HeldBy> lock = {};
};

// Stalls in the same call, on the same object and from the same place.
struct CellStall {
  NamedStall longest;
  std::uint64_t count = 0;
  Nanos time = 0;
};

// A scope's own time of one kind.
struct Cell {
  std::optional<std::string> scope;  // absent outside any
  TimeKind kind = TimeKind::running;
  Nanos time = 0;
  bool estimated = false;
  Nanos from = 0;
  Nanos to = 0;
  Stretch longest = {};
  std::size_t stretches = 0;
  std::size_t threads = 1;
  Nanos after_waking = 0;  // the part that is known to have followed a wake-up
  bool several_locks = false;
  std::vector<CellStall> stalls = {};  // what it was blocked in, largest first
};

// The scope around one step of a flow.
struct Job {
  std::string flow;
  Id id;
  Actor actor;
  std::optional<std::string> scope = {};
  std::optional<Actor> started_by = {};  // the flow's first step
  std::optional<Actor> taken_by = {};    // its next one
  std::optional<Nanos> submitted = {};   // the time of the step before
  Nanos begin = 0;
  Nanos step = 0;
  Nanos end = 0;
};

struct PageFaults {
  double all = 0;
  double major = 0;
};

struct Breakdown {
  std::vector<Cell> cells;
  ByName<std::uint64_t> calls;
  ByName<std::string> callers;                              // the scope around each one's last call
  ByName<ByName<double>> counts;                            // by scope, what its counters gained
  std::map<std::optional<std::string>, PageFaults> faults;  // by the innermost scope
  ByName<double> levels;                                    // the greatest value of each of the program's counters
  KernelStats kernel;
  ByName<KernelFigures> kernel_by_scope;
};

struct Breakdowns {
  std::vector<Breakdown> of_probes;
  std::vector<Job> jobs;    // those that ended during or just after a detailed probe
  bool lacks_jobs = false;  // there were too many to keep
};

Breakdowns take_breakdowns(Trace& trace, const std::vector<Probe>& probes);

}  // namespace tacho
