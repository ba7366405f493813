#include "formats/buffer/anchor_line.hpp"

#include <algorithm>

#include "formats/chunk.hpp"

namespace tacho {

void AnchorLine::load(const BufferHeader& header) {
  anchors_[0] = header.first_anchor.load();
  anchors_[0].time = std::max<Nanos>(anchors_[0].time, 0);  // the buffer may be damaged
  count_ = 1;
  const std::uint64_t total = header.anchor_count;
  for (std::uint64_t i = total - std::min<std::uint64_t>(total, BufferHeader::kAnchors); i < total; ++i) {
    const Anchor anchor = header.anchors[i % BufferHeader::kAnchors].load();
    const bool overwritten = header.anchor_count - i >= BufferHeader::kAnchors;
    if (!overwritten && anchor.time >= 0 && Rate::joins(anchors_[count_ - 1], anchor)) anchors_[count_++] = anchor;
  }

  // The recent rate is measured over at least a second, so that the error of the two anchors does not matter.
  const Anchor& last = anchors_[count_ - 1];
  std::size_t earlier = count_ - 1;
  while (earlier > 0 && last.time - anchors_[earlier].time < kSecond) --earlier;
  recent_rate_ = count_ > 1 ? Rate(anchors_[earlier], last) : Rate();
}

std::size_t AnchorLine::index_of(Ticks tick) const {
  const Anchor* after = std::upper_bound(anchors_.data() + 1, anchors_.data() + count_, tick,
                                         [](Ticks value, const Anchor& anchor) { return value < anchor.tick; });
  return static_cast<std::size_t>(after - anchors_.data()) - 1;
}

Nanos AnchorLine::time_of(Ticks tick) const {
  const std::size_t index = index_of(tick);
  const Anchor& before = anchors_[index];
  const Rate rate = index + 1 < count_ ? Rate(before, anchors_[index + 1]) : recent_rate_;
  const auto since = static_cast<std::uint64_t>(rate.nanos(std::max(tick, before.tick) - before.tick));
  return static_cast<Nanos>((static_cast<std::uint64_t>(before.time) + since) & kMaxTime);
}

std::span<const Anchor> AnchorLine::enclosing(Ticks first, Ticks last) {
  const std::size_t from = index_of(first);
  const std::size_t to = index_of(last) + 1;
  if (to == count_) {
    const Anchor& latest = anchors_[to - 1];
    const Ticks tick = std::max(last, latest.tick) + 1;
    const Nanos time = time_of(tick);
    anchors_[to] = {tick, time, static_cast<Nanos>(static_cast<std::uint64_t>(latest.wall) + time - latest.time)};
  }
  return std::span(anchors_).subspan(from, to - from + 1);
}

}  // namespace tacho
