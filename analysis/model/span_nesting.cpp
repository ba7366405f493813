#include "analysis/model/span_nesting.hpp"

#include <algorithm>
#include <map>

namespace tacho {

void SpanNesting::add(const Event& event, TimeRange range) {
  spans_.push_back({event.site, event.name, event.restored, Origin(*event.thread), range});
  if (keeps_arguments_) {
    HeldArguments& held = added_ < kMostHeld ? arguments_.emplace_back() : arguments_[added_ % kMostHeld];
    held.clear();
    held.merge(event.args);
  }
  ++added_;
  if (spans_.size() == kMostHeld) deliver_all_but(kReach);
}

void SpanNesting::nest() {
  struct Place {
    TimeRange range;
    HeldSpan* span;
  };
  // Equal names of tracks have one address.
  std::map<std::pair<const Recording*, const char*>, std::vector<Place>> tracks;
  std::vector<Place>* track = nullptr;
  const HeldSpan* previous = nullptr;
  for (HeldSpan& span : spans_) {
    if (previous == nullptr || previous->name != span.name || previous->origin.recording != span.origin.recording)
      track = &tracks[{span.origin.recording, names_[span.name].variant.data()}];
    track->push_back({span.range, &span});
    previous = &span;
  }

  for (auto& [key, places] : tracks) {
    std::ranges::stable_sort(places, [](const Place& a, const Place& b) {
      return a.range.from != b.range.from ? a.range.from < b.range.from : a.range.to > b.range.to;
    });
    std::vector<Place> open;  // each range starts where the span's children so far end
    for (const auto& [range, span] : places) {
      while (!open.empty() && open.back().range.to < std::max(range.to, range.from + 1)) open.pop_back();
      span->self = range.to - range.from;
      span->depth = open.size();
      if (!open.empty()) {
        Place& parent = open.back();
        parent.span->self -= std::max<Nanos>(range.to - std::max(range.from, parent.range.from), 0);
        parent.range.from = std::max(parent.range.from, range.to);
      }
      open.push_back({range, span});
    }
  }
}

void SpanNesting::deliver_all_but(std::size_t kept) {
  nest();
  const std::uint64_t first_number = added_ - spans_.size();
  LooseScope span;  // one for all, since clearing it takes longer than the rest
  span.finished = true;
  for (; delivered_ + kept < spans_.size(); ++delivered_) {
    const HeldSpan& held = spans_[delivered_];
    span.site = held.site;
    span.name = held.name;
    span.restored = held.restored;
    span.origin = held.origin;
    span.depth = held.depth;
    span.begin = held.range.from;
    span.off.unknown = span.duration = held.range.to - held.range.from;
    span.self = held.self;
    if (keeps_arguments_) span.args = arguments_[(first_number + delivered_) % kMostHeld].view();
    deliver_(span);
  }
  const std::size_t forgotten = delivered_ - std::min(delivered_, kReach);
  spans_.erase(spans_.begin(), spans_.begin() + static_cast<std::ptrdiff_t>(forgotten));
  delivered_ -= forgotten;
}

}  // namespace tacho
