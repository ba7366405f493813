// A copy of a buffer's anchors, which turns ticks into times as a reader will.
#pragma once

#include <array>
#include <span>

#include "formats/buffer/buffer.hpp"

namespace tacho {

class AnchorLine {
 public:
  void load(const BufferHeader& header);

  // Past the last anchor, the time is extrapolated at the recent rate.
  [[nodiscard]] Nanos time_of(Ticks tick) const;
  [[nodiscard]] Ticks first_tick() const { return anchors_[0].tick; }
  [[nodiscard]] Ticks last_tick() const { return anchors_[count_ - 1].tick; }

  // The anchors that enclose these ticks. If no anchor is late enough, the last one returned is extrapolated.
  std::span<const Anchor> enclosing(Ticks first, Ticks last);

 private:
  // The index of the last anchor that is not after `tick`.
  [[nodiscard]] std::size_t index_of(Ticks tick) const;

  std::array<Anchor, BufferHeader::kAnchors + 2> anchors_;  // with room for the first and an extrapolated one
  std::size_t count_ = 1;
  Rate recent_rate_;
};

}  // namespace tacho
