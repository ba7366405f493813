// Slices on one track must nest, so those that may overlap are spread over tracks of one name, which viewers show as
// one.
#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "tools/export/timeline.hpp"

namespace tacho {

class Lanes {
 public:
  using MakeTrack = std::function<Track(const Recording& process, const std::string& name)>;

  explicit Lanes(MakeTrack make) : make_(std::move(make)) {}

  // For slices that come in time order: the track is the caller's until it gives it back.
  Track take(const Recording& process, const std::string& name) {
    std::vector<Track>& free = free_[{&process, name}];
    if (free.empty()) return make_(process, name);
    Track track = std::move(free.back());
    free.pop_back();
    return track;
  }
  void give_back(const Recording& process, Track track) { free_[{&process, track.name}].push_back(std::move(track)); }

  // For whole slices, in any order.
  const Track& place(const Recording& process, const std::string& name, Nanos begin, Nanos end) {
    std::vector<Booked>& lanes = booked_[{&process, name}];
    auto lane = std::ranges::find_if(lanes, [&](const Booked& any) { return any.is_free(begin, end); });
    if (lane == lanes.end()) lane = lanes.insert(lane, {make_(process, name), {}});
    lane->slices[begin] = end;
    if (lane->slices.size() > kMostRemembered)
      lane->forgotten_until = lane->slices.extract(lane->slices.begin()).mapped();
    return lane->track;
  }

 private:
  static constexpr std::size_t kMostRemembered = 1 << 16;

  struct Booked {
    Track track;
    std::map<Nanos, Nanos> slices;  // from begin to end
    Nanos forgotten_until = 0;

    // Viewers keep the file's order at equal times, so a slice may touch only one that was written before it.
    [[nodiscard]] bool is_free(Nanos begin, Nanos end) const {
      const auto next = slices.upper_bound(begin);
      return (next == slices.end() || end < next->first) &&
             (next == slices.begin() ? forgotten_until : std::prev(next)->second) <= begin;
    }
  };
  using Key = std::pair<const Recording*, std::string>;

  MakeTrack make_;
  std::map<Key, std::vector<Track>> free_;
  std::map<Key, std::vector<Booked>> booked_;
};

}  // namespace tacho
