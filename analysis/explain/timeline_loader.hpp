// Reads the parts of a trace that some occurrences cover.
#pragma once

#include <memory>
#include <span>

#include "analysis/explain/timeline.hpp"
#include "analysis/summary/tracks.hpp"

namespace tacho {

// The occurrences are of one group of recordings, and must outlive the timeline.
std::unique_ptr<WindowTimeline> load_timeline(Trace& trace, std::span<const Occurrence* const> occurrences,
                                              const TrackFigures& tracks);

}  // namespace tacho
