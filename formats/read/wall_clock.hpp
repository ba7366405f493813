// Converts between a recording's times and its machine's wall clock, which may have been set or slewed meanwhile.
//
// Each anchor pairs the two clocks. Between two anchors the wall clock is interpolated, unless it moved more than
// slewing explains: then it was set, and is taken to have jumped at the later anchor.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "formats/read/recording_groups.hpp"
#include "platform/compiler.hpp"

namespace tacho {

class WallClock {
 public:
  // There is at least one anchor, and they are in the order of their times.
  explicit WallClock(std::vector<Anchor> anchors);

  // The conversion between two anchors.
  struct Line {
    // Limiting all times to this (the year 2116) keeps their sums and differences from overflowing.
    static constexpr Nanos kLimit = (Nanos{1} << 62) - 1;
    static Nanos limited(Nanos time) { return std::clamp(time, -kLimit, kLimit); }

    TimeRange range = {0, 0};  // in which it holds
    Anchor earlier = {};
    double slew = 0;

    [[nodiscard]] TACHO_ALWAYS_INLINE Nanos wall_time_of(Nanos time) const {
      const Nanos elapsed = limited(limited(time) - earlier.time);
      return earlier.wall + elapsed +
             static_cast<Nanos>(slew * static_cast<double>(elapsed) + std::copysign(0.5, slew));
    }
  };
  [[nodiscard]] Line line_at(Nanos time) const;

  // In nanoseconds since 1970.
  [[nodiscard]] Nanos wall_time_of(Nanos time) const { return line_at(time).wall_time_of(time); }

  // The first time at which the wall clock showed this, or else at which it jumped over it.
  [[nodiscard]] Nanos trace_time_of(Nanos wall_time) const;

 private:
  std::vector<Anchor> anchors_;
};

// One for each of the group's recordings.
std::vector<WallClock> read_wall_clocks(const ChunkIndex& index, const RecordingGroup& group);

}  // namespace tacho
