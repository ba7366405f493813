// Notes in a timeline the links between threads that the program gave: waits for locks, and the jobs of flows.
#pragma once

#include <functional>

#include "analysis/explain/timeline.hpp"
#include "analysis/explain/windows.hpp"
#include "analysis/model/locks.hpp"

namespace tacho {

class LinkRecorder {
 public:
  using LaneOf = std::function<const TimelineLane*(const Origin& thread)>;

  LinkRecorder(const TraceReader& reader, WindowTimeline& timeline, Windows& windows, LaneOf lane_of)
      : timeline_(timeline), windows_(windows), lane_of_(std::move(lane_of)), locks_(reader) {}

  // For an event of a lock.
  void add_lock_event(const Event& event);
  [[nodiscard]] bool waits_for_lock(const Thread& thread) const {
    return locks_.waiting_since(LockUser::of(thread)).has_value();
  }

  // For a step of a flow. Returns its job if that is kept; the caller sets its end when its scope ends.
  Job* add_flow_step(const Event& event);

  // Notes the wait for a lock in which the thread or its fiber is left.
  void thread_done(const Thread& thread, Nanos time);
  void fiber_done(const Origin& last_thread, std::uint64_t fiber, Nanos time);

 private:
  struct LastStep {
    Actor first_actor;
    Nanos time = 0;
    Job* job = nullptr;
  };

  [[nodiscard]] Actor actor_of(const Thread& thread) const;
  void add_wait(const Actor& waiter, const std::optional<LockWait>& wait);

  WindowTimeline& timeline_;
  Windows& windows_;
  LaneOf lane_of_;
  Locks locks_;
  ByLink<LastStep> flows_;
  std::size_t early_jobs_ = 0;
};

}  // namespace tacho
