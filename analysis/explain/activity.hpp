// Where some time went. An *activity* is all the time of one kind in one innermost scope, such as "blocked in
// `assets`", and a *breakdown* is the list of activities that fill a frame, a span or a wait.
#pragma once

#include <functional>
#include <map>
#include <vector>

#include "analysis/explain/timeline.hpp"
#include "analysis/symbols/stall_stacks.hpp"

namespace tacho {

// The time of one kind in one gap between a thread's own events, or one time in which a fiber or span was on no thread.
struct Interval {
  TimeRange range = {0, 0};
  Nanos time = 0;
  Actor actor = {};
  std::size_t slices = 0;
  const TimeSlice* longest = nullptr;  // the longest of its slices; null for a suspension
  const TimeSlice* last = nullptr;
  const SeenLockWait* lock = nullptr;
  Nanos looked_from = 0;  // the start of the time that was broken down

  std::optional<TurnKey> span = {};          // that is suspended
  const TimelineLane* resumed_by = nullptr;  // after a suspension
  bool only_ended_by = false;                // that thread ended the span, and did not take it up
  std::size_t queued_before = 0;             // how many spans were waiting already when this one began to
};

// Stalls in the same call, on the same object and from the same place.
struct StallGroup {
  NamedStall longest;
  std::uint64_t count = 0;
  Nanos time = 0;
};

struct Activity {
  std::optional<NameId> scope;  // absent outside any
  TimeKind kind = TimeKind::running;
  Nanos time = 0;
  bool estimated = false;
  TimeRange range = {0, 0};  // from the first of it to the last
  Interval longest = {};
  std::size_t intervals = 0;
  std::size_t threads = 1;
  Nanos after_waking = 0;  // the part that is known to have followed a wake-up
  Nanos in_io = 0;
  bool several_locks = false;
  std::vector<StallGroup> stalls = {};  // what it was blocked in, largest first

  [[nodiscard]] const ScopeCall* call() const { return longest.longest != nullptr ? longest.longest->call : nullptr; }
};

// One thread's share in a breakdown.
struct LanePart {
  Actor actor;
  TimeRange range;
};

struct CallCount {
  std::uint64_t count = 0;
  std::optional<NameId> caller;  // the scope around the last
};

struct Breakdown {
  std::vector<Activity> activities;  // most time first, and none of idle time
  std::vector<LanePart> parts;
  std::map<NameId, CallCount> calls;

  [[nodiscard]] Nanos time_of(std::optional<NameId> scope, TimeKind kind) const;

  // Visits what happened while this was the innermost scope.
  void each_evidence(std::optional<NameId> scope,
                     const std::function<void(const TimelineLane&, const Evidence&)>& visit) const;
};

}  // namespace tacho
