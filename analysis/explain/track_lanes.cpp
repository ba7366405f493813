#include "analysis/explain/track_lanes.hpp"

#include <algorithm>

namespace tacho {

void add_track_lanes(std::vector<GivenSpan> spans, const TrackFigures& tracks, WindowTimeline& timeline) {
  std::ranges::stable_sort(spans, {}, [](const GivenSpan& span) {
    return std::tuple(span.recording->number, span.track, span.call.begin, -span.call.end);
  });
  TimelineLane* lane = nullptr;
  std::vector<const ScopeCall*> open;
  Nanos now = 0;
  const auto advance = [&](Nanos time) {
    for (; !open.empty(); open.pop_back()) {
      const ScopeCall& call = *open.back();
      const Nanos to = std::min(call.end, time);
      const TimeKind kind = call.site->is_idle ? TimeKind::idle : TimeKind::gpu;
      if (to > now)
        lane->slices.push_back({.from = now,
                                .to = to,
                                .time = to - now,
                                .kind = kind,
                                .scope = call.name,
                                .call = &call,
                                .gap = TimeRange{now, to}});
      now = std::max(now, to);
      if (call.end > time) break;
    }
    now = time;
  };
  for (GivenSpan& span : spans) {
    if (lane == nullptr || lane->recording != span.recording || lane->name != span.track) {
      advance(kNever);
      lane = &timeline.lanes.emplace_back(TimelineLane{span.recording, 0, std::string(span.track), true});
      const auto order = [](const TrackRow& row) {
        return std::pair(row.recording->number, std::string_view(row.name));
      };
      const std::pair key(span.recording->number, span.track);
      const auto row = std::ranges::lower_bound(tracks.rows, key, {}, order);
      if (row != tracks.rows.end() && order(*row) == key) lane->clock_error = row->clock_error.value_or(0);
    }
    advance(span.call.begin);
    if (!open.empty() && open.back()->end >= span.call.end) span.call.parent = open.back();
    open.push_back(&timeline.calls.emplace_back(std::move(span.call)));
  }
  advance(kNever);
}

}  // namespace tacho
