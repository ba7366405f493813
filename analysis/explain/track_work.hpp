// Finds the pass that made a track late.
#pragma once

#include <optional>

#include "analysis/explain/usual_work.hpp"

namespace tacho {

struct TrackWork {
  TimeRange range;    // in which to look at the track
  Activity activity;  // of the pass
  Nanos excess;       // of all the passes that ran long
};

// The unusual work that kept the track busy until the end of `range`. With frames in flight it may have ended before
// the range began, and left a backlog.
std::optional<TrackWork> unusual_work_on(const WindowTimeline& timeline, const TimelineLane& track, TimeRange range,
                                         UsualWork& usual);

}  // namespace tacho
