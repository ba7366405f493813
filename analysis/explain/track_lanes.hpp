// Makes a TimelineLane of each track's spans, which arrive late and in any order.
#pragma once

#include <vector>

#include "analysis/explain/timeline.hpp"
#include "analysis/summary/tracks.hpp"

namespace tacho {

struct GivenSpan {
  const Recording* recording;
  std::string_view track;
  ScopeCall call;
};

// Each moment of a track goes to the span that began last of those that cover it.
void add_track_lanes(std::vector<GivenSpan> spans, const TrackFigures& tracks, WindowTimeline& timeline);

}  // namespace tacho
