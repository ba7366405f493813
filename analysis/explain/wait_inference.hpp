// Infers what a thread waited for where the program gave no link: it is the unusual work, on another thread or on a
// track, that lasted through the wait and ended just before the wait did.
#pragma once

#include <optional>
#include <vector>

#include "analysis/explain/usual_work.hpp"

namespace tacho {

// The time in which an activity may have been a wait for one thing, and how near to its end that thing must have ended.
struct Wait {
  Wait(const Activity& activity, Nanos excess);

  const Activity& activity;
  Nanos excess;
  TimeRange range;
  Nanos ended = 0;    // later than `range`, if that is only the part of a sleep for which another thread waited
  Nanos resumed = 0;  // when the thread had a CPU again
  bool sleeps;        // rather than spins or yields
  Nanos delay = 0;

  // Whether work on `lane` that ended at this time ended with the wait.
  [[nodiscard]] bool ends_with(const TimelineLane& lane, Nanos end) const;
};

// Removes the activities of one thread in which it had nothing to do.
void drop_rest(std::vector<Activity>& activities);

struct AwaitedWork {
  const TimelineLane* lane;
  TimeRange range;
};

// `waiters` are the threads that are waiting for this wait to end, and so cannot be what it waits for.
std::optional<AwaitedWork> infer_awaited_work(const WindowTimeline& timeline, const Wait& wait, UsualWork& usual,
                                              std::vector<const TimelineLane*> waiters);

}  // namespace tacho
