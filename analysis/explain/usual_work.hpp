// What the threads and tracks usually do, by which work is called unusual.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/explain/breakdown.hpp"

namespace tacho {

// How long any one thread or track spends in each scope during a typical occurrence.
class UsualWork {
 public:
  UsualWork(const WindowTimeline& timeline, std::span<const Occurrence* const> typical)
      : timeline_(timeline), typical_(typical) {}

  // Orders the activities by how much more time they have than is usual.
  void put_unusual_first(std::vector<Activity>& activities);
  Nanos excess_of(const Activity& activity);

  // Whether the track has work in most typical occurrences.
  [[nodiscard]] bool is_busy(const TimelineLane& track) const;

  // Of a typical occurrence; 0 if there is none. It is small enough to be multiplied.
  [[nodiscard]] Nanos duration() const {
    return typical_.empty() ? 0 : std::min(typical_.front()->duration, kNever / 64);
  }

 private:
  const WindowTimeline& timeline_;
  std::span<const Occurrence* const> typical_;
  std::vector<std::map<std::pair<std::optional<NameId>, TimeKind>, Nanos>> times_;  // by typical occurrence
};

}  // namespace tacho
