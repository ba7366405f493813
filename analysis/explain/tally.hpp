// Adds up one probe's breakdown.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <tuple>

#include "analysis/explain/breakdown.hpp"
#include "analysis/explain/throttling.hpp"

namespace tacho {

// Time in which a thread's state and innermost scope stayed the same.
struct Spell {
  Nanos from = 0;
  Nanos to = 0;
  TimeKind kind = TimeKind::running;
  bool estimated = false;
  std::optional<NameId> scope = {};
  Nanos own_event = 0;  // the thread's last before it, or the start of the wait for a lock
  bool after_waking = false;
};

class Tally {
 public:
  Tally(const TraceReader& reader, const Probe& probe) : reader_(reader), probe_(probe), idle_{.from = probe.from} {}

  [[nodiscard]] const Probe& probe() const { return probe_; }
  [[nodiscard]] bool overlaps(Nanos from, Nanos to) const { return from <= probe_.to && probe_.from <= to; }

  // Returns the stretch that the spell is now part of, for the caller to complete, or null if it is outside the probe.
  // `thread_key` keeps the cells of different threads apart.
  Stretch* add(const Spell& spell, const Thread& thread, std::uint32_t thread_key = 0);
  // A reading has shown that this much of the stretch at hand was of another kind.
  void take_back(const Spell& spell, std::uint32_t thread_key);
  // The stretch of this scope's wait for a lock that began at `since`, if any.
  Stretch* lock_wait(std::optional<NameId> scope, Nanos since);

  // A thread starts or stops working for a span or a fiber. `scope` is the innermost of what it leaves. Returns the
  // stretch of suspension that begins, if one does. With `lock_wait`, the fiber is parked in a wait that began then.
  Stretch* set_serving(const Thread& thread, bool serving, Nanos time, std::optional<NameId> scope,
                       std::optional<Nanos> lock_wait);

  void end_span(const Thread& thread, Nanos time);

  void add_call(NameId scope, std::optional<NameId> caller) {
    Calls& calls = calls_[scope];
    calls = {calls.count + 1, caller};
  }
  void add_faults(std::optional<NameId> scope, const OffCpu& off);
  // For a scope whose states are not known, but whose CPU time was counted. Both leave out the scopes inside it.
  void add_cpu_time(NameId scope, Nanos time, Nanos cpu_time);
  void add_kernel(const Event& event, const Thread& thread);
  void add_throttling(const Throttling& throttling) {
    if (throttling.amount > 0) throttlings_.push_back(throttling);
  }
  Breakdown& breakdown() { return breakdown_; }

  // Call these two in this order. end() returns the stretch of suspension in which the probe ends, if any.
  Stretch* end();
  Breakdown finish();

 private:
  struct OpenCell {
    Cell cell;
    Stretch current;
    Nanos own_event = -1;
  };

  struct Calls {
    std::uint64_t count = 0;
    std::optional<NameId> caller;
  };

  struct CountedTime {
    Nanos time = 0;
    Nanos cpu_time = 0;
  };

  void split_by_cpu_time();
  static void close_stretch(OpenCell& open);
  OpenCell* extend(const Spell& spell, std::uint32_t thread_key, std::uint32_t tid);
  Stretch* end_suspension(Nanos time, const Thread* by);

  const TraceReader& reader_;
  const Probe& probe_;
  std::vector<Throttling> throttlings_;
  Breakdown breakdown_;
  std::map<std::tuple<std::uint32_t, std::optional<NameId>, TimeKind>, OpenCell> cells_;
  std::map<NameId, Calls> calls_;
  std::map<NameId, CountedTime> counted_times_;
  std::unique_ptr<KernelGatherer> kernel_;

  std::set<std::uint64_t> serving_;  // threads, by serial
  Stretch idle_;                     // while there is none
  std::optional<NameId> idle_scope_;
  std::optional<Nanos> idle_lock_wait_;
};

}  // namespace tacho
