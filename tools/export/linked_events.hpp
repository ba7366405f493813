// Puts fibers, spans, flows and locks on a timeline.
#pragma once

#include "analysis/model/by_thread.hpp"
#include "analysis/model/locks.hpp"
#include "tools/export/lanes.hpp"

namespace tacho {

class LinkedEvents {
 public:
  // `add_flow_track` adds a track that takes flows.
  LinkedEvents(const TraceReader& reader, Timeline& timeline, AddTrack add_track, AddTrack add_flow_track)
      : reader_(reader),
        timeline_(timeline),
        lanes_(std::move(add_track)),
        flow_lanes_(std::move(add_flow_track)),
        locks_(reader) {}

  // The track for a thread's scopes and instants: its fiber's, or else `own`.
  const Track& scope_track(const Thread& thread, const Track& own) {
    const Track* fiber = threads_[thread].fiber;
    return fiber != nullptr ? *fiber : own;
  }

  // For a begin or an end.
  void note_step(const Event& event) { threads_[*event.thread].last_step = event.time; }

  // For an event with an id, a `span`, a `queue_submit` or a `fiber_leave`. `own` is the thread's track.
  void add(const Event& event, const Track& own);
  void thread_done(const Thread& thread, const Track& own, Nanos time);
  // Shows the waits of the fibers that are still parked when their recording ends.
  void recording_done(const Recording& recording, Nanos time);

  // `mark` with the event's id as its first argument. Valid until the next call.
  Mark with_id(const Event& event, Mark mark);

 private:
  struct FiberTrack {
    Lanes::Lane* lane = nullptr;
    std::size_t scopes = 0;  // that are open on it while it is parked
  };
  struct Arrow {
    std::uint64_t flow = 0;
    Nanos time = 0;
  };
  struct ThreadState {
    Lanes::Lane* fiber = nullptr;
    Nanos last_step = 0;  // when a slice last began or ended on its track
  };

  // Valid until the next call.
  std::string_view title(std::string_view prefix, std::string_view name);

  void enter_fiber(const Event& event, const Track& own);
  void leave_fiber(const Event& event, const Track& own);
  void end_lost(const Track& track, std::size_t slices, Nanos time);
  void add_async(const Event& event, const Mark& mark);
  void add_span(const Event& event, Mark mark);
  void add_flow(const Event& event, const Track& own, const Mark& mark);
  void add_submission(const Event& event, const Track& own, const Mark& mark);
  void draw_flow_step(const Event& event, const Track& own, const Mark& mark, std::optional<Flow> flow);
  void add_lock(const Event& event, const Track& own);
  const Track& track_for_wait(const Thread& thread, const Track& own, const LockWait& wait);
  const Track& lane_for_wait(const Recording& recording, const LockWait& wait);
  std::string begin_wait(const Track& track, const LockWait& wait);

  const TraceReader& reader_;
  Timeline& timeline_;
  Lanes lanes_;
  Lanes flow_lanes_;  // for fibers, and for spans that came through a queue
  Locks locks_;
  ByThread<ThreadState> threads_;
  ByLink<FiberTrack> parked_;
  ByLink<NameId> fiber_names_;
  ByLink<Lanes::Lane*> spans_;
  ByLink<std::uint64_t> flows_;
  ByLink<Arrow> submissions_;
  std::uint64_t flow_count_ = 0;
  std::string id_;
  TextBuffer title_;
  std::vector<Argument> arguments_;
};

}  // namespace tacho
