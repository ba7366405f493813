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

// Limiting all times to this (the year 2116) keeps their sums and differences from overflowing.
constexpr Nanos kLimit = (Nanos{1} << 62) - 1;
Nanos limited(Nanos time) { return std::clamp(time, -kLimit, kLimit); }

}  // namespace

WallClock::WallClock(std::vector<Anchor> anchors) : anchors_(std::move(anchors)) {
  for (Anchor& anchor : anchors_)
    anchor = {anchor.tick, limited(anchor.time), std::clamp<Nanos>(anchor.wall, 0, kLimit)};
}

Nanos WallClock::wall_time_of(Nanos time) const {
  const auto later = std::ranges::upper_bound(anchors_, time, {}, &Anchor::time);
  const Anchor& earlier = later == anchors_.begin() ? *later : later[-1];
  const Nanos elapsed = limited(limited(time) - earlier.time);
  if (later == anchors_.begin() || later == anchors_.end()) return earlier.wall + elapsed;
  const Nanos length = later->time - earlier.time;
  const Nanos drift = later->wall - earlier.wall - length;
  if (std::abs(drift) > std::min(length, length / kSlewDivisor + kPairingError)) return earlier.wall + elapsed;
  return earlier.wall + elapsed + std::llround(static_cast<long double>(drift) * elapsed / length);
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
  return jumped_over.value_or(limited(nearest.time + (wall_time - nearest.wall)));
}

std::vector<WallClock> read_wall_clocks(const TraceBytes& bytes, const ChunkIndex& index) {
  std::vector<std::map<Nanos, Anchor>> anchors(index.recordings.size());
  for (std::size_t number = 0; number < anchors.size(); ++number) {
    const Recording& recording = index.recordings[number];
    if (recording.described) anchors[number][recording.start] = {{}, recording.start, recording.start_wall};
  }
  std::vector<std::uint8_t> room;
  ChunkDirectory directory;
  for (const ChunkPlace& place : index.chunks) {
    if (!directory.read_only_anchors(bytes.read(place.offset + ChunkHeader::kSize, place.header.payload_size, room)))
      continue;
    // Chunks repeat anchors, and a chunk may also reach back before the one ahead of it.
    for (const Anchor& anchor : directory.anchors) anchors[place.recording].try_emplace(anchor.time, anchor);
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
