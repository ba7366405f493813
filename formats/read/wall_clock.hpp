// Converts between a recording's times and its machine's wall clock, which may have been set or slewed meanwhile.
//
// Each anchor pairs the two clocks. Between two anchors the wall clock is interpolated, unless it moved more than
// slewing explains: then it was set, and is taken to have jumped at the later anchor.
#pragma once

#include <vector>

#include "formats/read/chunk_index.hpp"

namespace tacho {

class WallClock {
 public:
  // There is at least one anchor, and they are in the order of their times.
  explicit WallClock(std::vector<Anchor> anchors);

  // In nanoseconds since 1970.
  [[nodiscard]] Nanos wall_time_of(Nanos time) const;

  // The first time at which the wall clock showed this, or else at which it jumped over it.
  [[nodiscard]] Nanos trace_time_of(Nanos wall_time) const;

 private:
  std::vector<Anchor> anchors_;
};

// One for each of the index's recordings.
std::vector<WallClock> read_wall_clocks(const TraceBytes& bytes, const ChunkIndex& index);

}  // namespace tacho
