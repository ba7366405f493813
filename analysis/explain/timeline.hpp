// What every thread and track did in a few windows of time, held in memory so that any question can be asked of it.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/explain/occurrences.hpp"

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
  off_cpu,
  gpu,
  idle
};
constexpr std::array<std::string_view, 11> kTimeKindNames = {
    "running", "preempted", "blocked", "lock", "suspended", "throttled", "tracer", "unknown", "off_cpu", "gpu", "idle"};

struct TimelineLane;

// Where the CPU gave a span to its queue.
struct Submission {
  const TimelineLane* lane = nullptr;
  Nanos time = 0;
  std::optional<NameId> scope = {};
};

// One run of a scope, or one span on a track.
struct ScopeCall {
  const Site* site = nullptr;
  NameId name = 0;
  Nanos begin = 0;
  Nanos end = kNever;
  const ScopeCall* parent = nullptr;
  HeldArguments arguments = {};
  const Submission* submission = nullptr;
};

// A thread, or the fiber that it is running.
struct Actor {
  const TimelineLane* lane = nullptr;
  std::optional<std::uint64_t> fiber = {};

  [[nodiscard]] bool is(const Actor& other) const;
};

// Why a thread was off its CPU, as far as the kernel's events say.
struct WaitDetails {
  const TimelineLane* waker = nullptr;
  std::string other_task;  // what else woke it, or took its CPU
  bool is_io = false;
  std::string stack;  // the addresses at which it went to sleep
};

// Time of one kind in one innermost scope. It lies in one *gap*: the time between two of the thread's own events.
//
// Very short gaps are added up, to a slice for each scope and kind. Those have less `time` than their length, and no
// gap, call or details.
struct TimeSlice {
  Nanos from = 0;
  Nanos to = 0;
  Nanos time = 0;
  TimeKind kind = TimeKind::running;
  bool estimated = false;
  bool after_waking = false;
  std::optional<NameId> scope = {};
  const ScopeCall* call = nullptr;
  std::optional<TimeRange> gap = {};
  Nanos slack = 0;             // how much sooner it may really have ended
  std::uint32_t switches = 1;  // how many waits for a CPU it is the sum of
  std::optional<std::uint32_t> cpu = {};
  const WaitDetails* details = nullptr;
  std::uint64_t calls = 0;  // of the scope, that began in it
  std::optional<NameId> caller = {};

  [[nodiscard]] Nanos time_in(TimeRange range) const;
};

// Something that a thread did at one moment, in its innermost scope.
struct Evidence {
  enum class Type : std::uint8_t { count, sample, system_call, tracepoint, self_time };

  Nanos time = 0;
  Type type{};
  std::optional<NameId> scope;
  std::string name;   // of the counter, the call or the tracepoint
  double amount = 0;  // what the counter gained outside inner scopes, the call's duration, or the sample's period
  std::string addresses = {};  // of a sample of CPU time
  bool in_kernel = false;
};

// A thread, or a track of spans with given times.
struct TimelineLane {
  const Recording* recording = nullptr;
  std::uint32_t tid = 0;  // 0 for a track
  std::string name = {};
  bool is_track = false;
  Nanos clock_error = 0;               // of a track
  std::vector<TimeSlice> slices = {};  // in the order of time, like the rest
  std::vector<Evidence> evidence = {};
  std::vector<Stall> stalls = {};

  // The slices that may overlap the range.
  [[nodiscard]] std::span<const TimeSlice> slices_in(TimeRange range) const;
  [[nodiscard]] Nanos time_of(TimeKind kind, TimeRange range) const;
};

// A time in which a thread ran a fiber, or worked for an async span.
struct Turn {
  const TimelineLane* lane = nullptr;
  TimeRange range;
  std::optional<NameId> parked_in = {};  // the innermost scope when the fiber left
};

// The turns of one fiber or span.
struct TurnKey {
  static TurnKey of_fiber(const Recording& recording, std::uint64_t id) {
    return {recording.number, kEmptyName, id, 0};
  }

  // A 128-bit id means the same in every process and under every name.
  static TurnKey of_link(const Recording& recording, NameId name, Id id) {
    return id.high != 0 ? TurnKey{0, kEmptyName, id.low, id.high} : TurnKey{recording.number, name, id.low, 0};
  }

  std::uint32_t recording;
  NameId name;
  std::uint64_t low;
  std::uint64_t high;

  auto operator<=>(const TurnKey&) const = default;  // NOLINT(modernize-use-nullptr)
};

struct SeenSpan {
  TurnKey key;
  NameId name = 0;
  Id id;
  TimeRange range;
  const TimelineLane* began_on = nullptr;
  const TimelineLane* ended_on = nullptr;
};

struct SeenLockWait {
  Actor waiter;
  NameId lock = 0;
  TimeRange range;
  std::optional<Actor> holder = {};  // whose hold covers most of the wait
  std::optional<NameId> held_in = {};
  TimeRange held = {};
  std::uint64_t holds = 0;
};

// The scope around one step of a flow.
struct Job {
  NameId flow = 0;
  Id id;
  Actor actor;
  std::optional<NameId> scope = {};
  std::optional<Actor> started_by = {};  // the flow's first step
  std::optional<Actor> taken_by = {};    // its next one
  std::optional<Nanos> submitted = {};   // the time of the step before
  Nanos begin = 0;
  Nanos step = 0;
  Nanos end = 0;
};

// An instant or a counter's value of the program's.
struct ProgramEvent {
  const Recording* recording = nullptr;
  Nanos time = 0;
  NameId name = 0;
  double value = 0;
  HeldArguments arguments = {};
};

// One value of the counter cgroup_throttled: the throttling touched the time from the value before until this one.
struct Throttling {
  const Recording* recording = nullptr;
  TimeRange range;
  Nanos amount = 0;  // summed over the CPUs, so no thread was stopped for longer
};

// Details of an occurrence that come from its begin and end events.
struct OccurrenceDetails {
  const TimelineLane* lane = nullptr;  // on which it began
  const TimelineLane* last_lane = nullptr;
  std::size_t queued_before = 0;  // how many spans of its name were waiting when it began
  HeldArguments arguments;
};

// Its parts point to each other, so it is never copied.
struct WindowTimeline {
  std::deque<TimelineLane> lanes;
  std::deque<ScopeCall> calls;
  std::deque<WaitDetails> wait_details;
  std::map<TurnKey, std::vector<Turn>> turns;
  std::map<std::pair<const Recording*, std::uint64_t>, Submission> submissions;  // by id
  std::vector<SeenSpan> spans;
  std::vector<SeenLockWait> lock_waits;
  std::deque<Job> jobs;
  std::vector<ProgramEvent> instants;
  std::vector<ProgramEvent> levels;
  std::vector<Throttling> throttlings;
  std::map<const Occurrence*, OccurrenceDetails> details;
  bool is_partial = false;  // the windows held too much to keep it all

  // Whether a list of this size may grow. If not, the timeline is partial.
  bool has_room(std::size_t size, std::size_t most) {
    is_partial |= size >= most;
    return size < most;
  }

  // The thread that had this tid in the range, if it is known.
  [[nodiscard]] const TimelineLane* find_lane(const Recording& recording, std::uint32_t tid, TimeRange range) const;
};

}  // namespace tacho
