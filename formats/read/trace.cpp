#include "formats/read/trace.hpp"

#include <algorithm>
#include <cmath>

#include "platform/cpu_set.hpp"

namespace tacho {
namespace {

// The share of a command's work that checking the chunks is taken to be.
constexpr double kIndexShare = 0.1;

}  // namespace

Trace::Trace(const std::filesystem::path& path, Progress progress, std::size_t threads)
    : progress_(std::move(progress)),
      bytes_(path),
      pool_(threads > 0 ? threads : std::max<std::size_t>(CpuSet::of_this_thread().count(), 1)),
      index_(index_chunks(bytes_, pool_, damage_, [this](double done) {
        if (progress_) progress_(done * kIndexShare);
      })) {
  if (!index_.has_gaps) return;
  // A scope that began in a missing piece is restored with its own time, which may be before any chunk's.
  for (const PlannedChunk& chunk : plan({.scope_arguments = false})) {
    std::optional<Nanos>& first = index_.recordings[chunk.place->recording].first_event;
    first = std::min(first.value_or(chunk.time), chunk.time);
  }
}

TimeRange Trace::span() const {
  TimeRange span{kNever, 0};
  for (const Recording& each : recordings())
    span = {std::min(span.from, start_of(each)), std::max(span.to, end_of(each))};
  return span;
}

const WallClock& Trace::wall_clock(const Recording& recording) const {
  std::call_once(wall_clocks_read_, [this] { wall_clocks_ = read_wall_clocks(bytes_, index_); });
  return wall_clocks_.at(recording.number);
}

Bytes Trace::payload(const ChunkPlace& place, std::vector<std::uint8_t>& room) const {
  return bytes_.read(place.offset + ChunkHeader::kSize, place.header.payload_size, room);
}

const std::vector<ChunkOutline>& Trace::outlines() {
  if (outlines_.empty()) outlines_ = outline_chunks(bytes_, index_, pool_);
  return outlines_;
}

std::vector<PlannedChunk> Trace::plan(const ReadOptions& options) {
  const bool needs_outlines = index_.has_gaps || !options.ranges.empty();
  return plan_reading(index_, needs_outlines ? outlines() : std::span<const ChunkOutline>(), options);
}

void Trace::show_progress(double share) const {
  if (progress_)
    progress_(kIndexShare + (1 - kIndexShare) * std::lerp(progress_part_.first, progress_part_.second, share));
}

}  // namespace tacho
