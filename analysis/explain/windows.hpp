// The times that a timeline is loaded for, and how finely each is kept.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "formats/time.hpp"

namespace tacho {

class Windows {
 public:
  // Time from one edge of any window to the next.
  struct Section {
    TimeRange range;
    Nanos grain = 0;  // gaps that are shorter than this are added up; 0 outside all windows
  };

  // The windows may overlap. Each is kept for a little longer than it lasts, for the work that ends just after a wait.
  explicit Windows(std::span<const TimeRange> windows) {
    constexpr Nanos kGrainsInWindow = 1024;
    constexpr Nanos kLeastGrain = 4 * kMicrosecond;  // unless the window is very short
    constexpr Nanos kLeastMargin = 2 * kMillisecond;
    std::vector<Section> kept;
    std::vector<Nanos> edges = {TimeRange().from, kNever};
    for (const TimeRange& window : windows) {
      const Nanos length = window.to - window.from;
      kept.push_back({{window.from, window.to + length / 8 + std::min(length, kLeastMargin) + 1},
                      std::max(length / kGrainsInWindow, std::min(length / 8, kLeastGrain)) + 1});
      edges.insert(edges.end(), {window.from, window.to, kept.back().range.to});
    }
    std::ranges::sort(edges);
    edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
    for (std::size_t index = 1; index < edges.size(); ++index) sections_.push_back({{edges[index - 1], edges[index]}});
    for (const auto& [range, grain] : kept) {
      for (std::size_t at = index_of(range.from); sections_[at].range.from < range.to; ++at)
        sections_[at].grain = sections_[at].grain == 0 ? grain : std::min(sections_[at].grain, grain);
    }
  }

  // Fastest for times that are close to the last one.
  const Section& at(Nanos time) {
    if (!sections_[last_].range.holds(time)) last_ = index_of(time);
    return sections_[last_];
  }

  // Both ends are included.
  bool touches(Nanos from, Nanos to) {
    if (at(to).grain > 0) return true;
    return last_ > 0 && from < sections_[last_].range.from;  // sections outside all windows are never neighbours
  }

  // The times that must be read, each with more time before and after it.
  [[nodiscard]] std::vector<TimeRange> ranges(Nanos before, Nanos after) const {
    std::vector<TimeRange> ranges;
    for (const auto& [range, grain] : sections_) {
      if (grain == 0) continue;
      if (ranges.empty() || ranges.back().to < range.from - before) ranges.push_back({range.from - before});
      ranges.back().to = range.to + std::min(after, kNever - range.to);
    }
    return ranges;
  }

 private:
  [[nodiscard]] std::size_t index_of(Nanos time) const {
    const auto is_over = [time](const Section& section) { return section.range.to <= time; };
    return static_cast<std::size_t>(std::partition_point(sections_.begin(), sections_.end() - 1, is_over) -
                                    sections_.begin());
  }

  std::vector<Section> sections_;  // they cover all time
  std::size_t last_ = 0;
};

}  // namespace tacho
