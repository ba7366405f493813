#include "formats/read/wall_clock.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

#include "formats/read/chunk_directory.hpp"

namespace tacho {
namespace {

// NTP slews a clock by at most 1 part in 2,000. The margin is for the error in reading two clocks as a pair.
constexpr Nanos kSlewDivisor = 1000;
constexpr Nanos kPairingError = 10 * kMicrosecond;

constexpr Nanos kLimit = WallClock::Line::kLimit;

}  // namespace

WallClock::WallClock(std::vector<Anchor> anchors) : anchors_(std::move(anchors)) {
  for (Anchor& anchor : anchors_)
    anchor = {anchor.tick, Line::limited(anchor.time), std::clamp<Nanos>(anchor.wall, 0, kLimit)};
}

WallClock::Line WallClock::line_at(Nanos time) const {
  const auto later = std::ranges::upper_bound(anchors_, time, {}, &Anchor::time);
  if (later == anchors_.begin()) return {{.to = later->time}, *later};
  const Anchor& earlier = later[-1];
  if (later == anchors_.end()) return {{.from = earlier.time}, earlier};
  const Nanos length = later->time - earlier.time;
  const Nanos drift = later->wall - earlier.wall - length;
  const bool was_set = std::abs(drift) > std::min(length, length / kSlewDivisor + kPairingError);
  return {{earlier.time, later->time}, earlier, was_set ? 0 : static_cast<double>(drift) / static_cast<double>(length)};
}

Nanos WallClock::trace_time_of(Nanos wall_time) const {
  wall_time = std::clamp<Nanos>(wall_time, 0, kLimit);
  std::optional<Nanos> jumped_over;
  for (std::size_t at = 1; at < anchors_.size(); ++at) {
    Nanos low = anchors_[at - 1].time;
    Nanos high = anchors_[at].time - 1;
    if (anchors_[at - 1].wall > wall_time) continue;
    if (!jumped_over && wall_time <= anchors_[at].wall) jumped_over = anchors_[at].time;
    if (high < low || wall_time_of(high) < wall_time) continue;
    while (low < high) {
      const Nanos middle = std::midpoint(low, high);
      if (wall_time_of(middle) < wall_time) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
  const Anchor& nearest = wall_time >= anchors_.back().wall ? anchors_.back() : anchors_.front();
  return jumped_over.value_or(Line::limited(nearest.time + (wall_time - nearest.wall)));
}

std::vector<WallClock> read_wall_clocks(const ChunkIndex& index, const RecordingGroup& group) {
  std::vector<std::map<Nanos, Anchor>> anchors(group.after_recordings - group.first_recording);
  for (std::size_t number = 0; number < anchors.size(); ++number) {
    const Recording& recording = index.recordings[group.first_recording + number];
    if (recording.described) anchors[number][recording.start] = {{}, recording.start, recording.start_wall};
  }
  std::vector<std::uint8_t> room;
  ChunkDirectory directory;
  for (const ChunkPlace& place : std::span(index.chunks).first(group.after_chunks).subspan(group.first_chunk)) {
    if (!directory.read_only_anchors(place.payload(room))) continue;
    // Chunks repeat anchors, and a chunk may also reach back before the one ahead of it.
    for (const Anchor& anchor : directory.anchors)
      anchors[place.recording - group.first_recording].try_emplace(anchor.time, anchor);
  }
  std::vector<WallClock> clocks;
  clocks.reserve(anchors.size());
  for (const std::map<Nanos, Anchor>& by_time : anchors) {
    std::vector<Anchor> list(by_time.empty() ? 1 : 0);
    for (const auto& [time, anchor] : by_time) list.push_back(anchor);
    clocks.emplace_back(std::move(list));
  }
  return clocks;
}

}  // namespace tacho
