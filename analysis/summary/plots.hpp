// What a report keeps for plots. Past a number of names, further ones get none.
#pragma once

#include <map>

#include "analysis/summary/series.hpp"
#include "formats/read/event.hpp"

namespace tacho {

// Of each kind.
constexpr std::size_t kMostPlots = 200;

// The first few of each kind keep enough points to zoom into.
constexpr std::size_t kDetailedPlots = 4;
constexpr std::size_t kPointsOfDetailedPlot = 8000;

class SeriesByName {
 public:
  void add(NameId key, Nanos time, double value) {
    auto found = series_.find(key);
    if (found == series_.end() && series_.size() < kMostPlots)
      found = series_.emplace(key, series_.size() < kDetailedPlots ? Series(kPointsOfDetailedPlot) : Series()).first;
    if (found != series_.end()) found->second.add(time, value);
  }

  [[nodiscard]] const std::map<NameId, Series>& all() const { return series_; }

 private:
  std::map<NameId, Series> series_;
};

struct Plots {
  SeriesByName frames;  // durations, by begin
  SeriesByName spans;   // the same
  SeriesByName pools;   // live bytes
};

}  // namespace tacho
