// Slices on one track must nest. Those that may overlap are therefore spread over *lanes*: tracks of one name, which
// viewers show as one. Perfetto shows those that take flows as a row each.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tools/export/timeline.hpp"

namespace tacho {

// Gives each interval the first lane in which it overlaps no other.
class IntervalPacker {
 public:
  // Returns the lane's number, which is the number of lanes so far if it needs a new one.
  std::size_t place(Nanos begin, Nanos end);

 private:
  struct Lane {
    std::vector<TimeRange> intervals;  // the latest ones, in order
    Nanos forgotten_until = 0;         // the end of the others

    [[nodiscard]] std::vector<TimeRange>::const_iterator first_after(Nanos time) const;
    [[nodiscard]] bool has_gap_for(Nanos begin, Nanos end) const;
  };

  [[nodiscard]] std::size_t first_ended_by(Nanos time) const;
  void add_lane();
  void set_end(std::size_t lane, Nanos end);

  std::vector<Lane> lanes_;
  Nanos latest_begin_ = 0;

  // A binary tree whose leaves are the ends of the lanes' last intervals. Node n is the least of nodes 2n and 2n + 1.
  std::vector<Nanos> ends_ = {kNever, kNever};
};

// The tracks that it returns stay valid for as long as it does.
class Lanes {
 public:
  struct Lane : Track {
    std::vector<Lane*>* free_lanes = nullptr;  // of its name
  };

  explicit Lanes(AddTrack add_track) : add_track_(std::move(add_track)) {}

  // For a slice whose end is not known yet. The lane is the caller's until it gives it back.
  Lane* take(const Recording& process, std::string_view name);
  static void give_back(Lane* lane) { lane->free_lanes->push_back(lane); }

  // For whole slices, in any order.
  const Track& place(const Recording& process, std::string_view name, Nanos begin, Nanos end);

  // The same, but a slice that comes soon after those around it, and after its earlier siblings, shares their lane.
  const Track& nest(const Recording& process, std::string_view name, Nanos begin, Nanos end);

 private:
  // An outermost slice, with those inside it.
  struct Nest {
    const Track* lane = nullptr;
    TimeRange whole;
    std::vector<TimeRange> room;  // after the children of the last slice, and of each one around it; outermost first
  };
  struct Group {
    std::vector<Lane*> free;
    IntervalPacker packer;
    std::vector<const Track*> packed;
    std::vector<Nest> nests;  // the latest, oldest first
  };

  Group& group_of(const Recording& process, std::string_view name);
  const Track& place(Group& group, const Recording& process, std::string_view name, Nanos begin, Nanos end);

  AddTrack add_track_;
  std::deque<Lane> lanes_;
  std::map<const Recording*, std::map<std::string, Group, std::less<>>> groups_;
};

}  // namespace tacho
