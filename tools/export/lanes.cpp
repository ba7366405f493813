#include "tools/export/lanes.hpp"

#include <algorithm>

namespace tacho {
namespace {

// An interval that comes late may fit between earlier ones. These limit the time and memory that go into finding such
// gaps. Missing one only costs a further lane.
constexpr std::size_t kLanesSearchedForGaps = 64;
constexpr std::size_t kIntervalsKeptInAll = 1 << 17;
constexpr std::size_t kIntervalsKeptInLane = 1 << 13;

// Threads that record commands at once mix their spans, so the children of this many slices are looked out for.
constexpr std::size_t kNestsKept = 8;

}  // namespace

std::vector<TimeRange>::const_iterator IntervalPacker::Lane::first_after(Nanos time) const {
  if (intervals.empty() || intervals.back().from <= time) return intervals.end();
  return std::ranges::upper_bound(intervals, time, {}, &TimeRange::from);
}

// Viewers keep the file's order at equal times, so an interval may touch only one that was written before it.
bool IntervalPacker::Lane::has_gap_for(Nanos begin, Nanos end) const {
  const auto next = first_after(begin);
  return next != intervals.end() && end < next->from &&
         (next == intervals.begin() ? forgotten_until : std::prev(next)->to) <= begin;
}

std::size_t IntervalPacker::first_ended_by(Nanos time) const {
  if (ends_[1] > time) return lanes_.size();
  const std::size_t leaves = ends_.size() / 2;
  std::size_t node = 1;
  while (node < leaves) node = 2 * node + (ends_[2 * node] > time ? 1 : 0);
  return node - leaves;
}

void IntervalPacker::set_end(std::size_t lane, Nanos end) {
  for (std::size_t node = ends_.size() / 2 + lane; node > 0; node /= 2) {
    ends_[node] = end;
    end = std::min(end, ends_[node ^ 1]);
  }
}

void IntervalPacker::add_lane() {
  if (lanes_.size() == ends_.size() / 2) {
    ends_.assign(2 * ends_.size(), kNever);
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) set_end(lane, lanes_[lane].intervals.back().to);
  }
  lanes_.emplace_back();
}

std::size_t IntervalPacker::place(Nanos begin, Nanos end) {
  std::size_t number = first_ended_by(begin);
  for (std::size_t earlier = 0; end < latest_begin_ && earlier < std::min(number, kLanesSearchedForGaps); ++earlier) {
    if (lanes_[earlier].has_gap_for(begin, end)) number = earlier;
  }
  if (number == lanes_.size()) add_lane();
  latest_begin_ = std::max(latest_begin_, begin);

  Lane& lane = lanes_[number];
  lane.intervals.insert(lane.first_after(begin), {begin, end});
  set_end(number, lane.intervals.back().to);
  const std::size_t half = lane.intervals.size() / 2;
  if (half >= kIntervalsKeptInLane || half * lanes_.size() >= kIntervalsKeptInAll) {
    lane.forgotten_until = lane.intervals[half - 1].to;
    lane.intervals.erase(lane.intervals.begin(), lane.intervals.begin() + static_cast<std::ptrdiff_t>(half));
  }
  return number;
}

Lanes::Group& Lanes::group_of(const Recording& process, std::string_view name) {
  auto& groups = groups_[&process];
  const auto found = groups.find(name);
  return found != groups.end() ? found->second : groups[std::string(name)];
}

Lanes::Lane* Lanes::take(const Recording& process, std::string_view name) {
  std::vector<Lane*>& free = group_of(process, name).free;
  if (free.empty()) return &lanes_.emplace_back(Lane{add_track_(process, std::string(name)), &free});
  Lane* const lane = free.back();
  free.pop_back();
  return lane;
}

const Track& Lanes::place(const Recording& process, std::string_view name, Nanos begin, Nanos end) {
  return place(group_of(process, name), process, name, begin, end);
}

// Viewers keep the file's order at equal times, and an end closes the innermost slice. So a slice may share either edge
// with the one around it.
const Track& Lanes::nest(const Recording& process, std::string_view name, Nanos begin, Nanos end) {
  Group& group = group_of(process, name);
  const auto has_room = [=](const TimeRange& room) { return room.from <= begin && end <= room.to && begin < room.to; };
  for (auto nest = group.nests.rbegin(); nest != group.nests.rend(); ++nest) {
    if (begin < nest->whole.from || end > nest->whole.to) continue;
    const auto parent = std::find_if(nest->room.rbegin(), nest->room.rend(), has_room);
    if (parent == nest->room.rend()) continue;
    parent->from = end;
    nest->room.erase(parent.base(), nest->room.end());
    nest->room.push_back({begin, end});
    return *nest->lane;
  }
  if (group.nests.size() < kNestsKept)
    group.nests.emplace_back();
  else
    std::rotate(group.nests.begin(), group.nests.begin() + 1, group.nests.end());
  Nest& nest = group.nests.back();
  nest.lane = &place(group, process, name, begin, end);
  nest.room.assign(1, nest.whole = {begin, end});
  return *nest.lane;
}

const Track& Lanes::place(Group& group, const Recording& process, std::string_view name, Nanos begin, Nanos end) {
  const std::size_t number = group.packer.place(begin, end);
  if (number == group.packed.size())
    group.packed.push_back(&lanes_.emplace_back(Lane{add_track_(process, std::string(name))}));
  return *group.packed[number];
}

}  // namespace tacho
