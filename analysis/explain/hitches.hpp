// Compares each occurrence of a series with its neighbours in time, and finds the hitches and the slow phases.
#pragma once

#include <optional>
#include <vector>

#include "analysis/explain/occurrences.hpp"

namespace tacho {

struct RankedOccurrence {
  const Occurrence* occurrence = nullptr;
  const OccurrenceSeries* series = nullptr;
  Nanos excess = 0;  // of its busy time over that of its neighbours
  bool is_hitch = false;
};

// What an occurrence is compared with.
struct Baseline {
  std::optional<Nanos> duration;           // absent if there is nothing to compare it with
  std::vector<const Occurrence*> typical;  // those that are nearest to that, whose time is divided like its own
};

// An interval of occurrences that are all slower than the usual ones.
struct SlowPhase {
  TimeRange range;
  std::uint64_t count = 0;
  Nanos excess = 0;             // of them all
  const Occurrence* typical{};  // of the phase
  Baseline usual;
};

struct SeriesRanking {
  std::vector<RankedOccurrence> ranked;  // those that begin in the range, in the order of time
  std::vector<SlowPhase> phases;
};

// With an id, it ranks only the spans that have it. With `only_hitches`, those that are too short to be one are left
// out.
SeriesRanking rank_series(const OccurrenceSeries& series, TimeRange range, std::optional<Id> id, bool only_hitches);

// Whether a series that was collected in the range `read` has all the neighbours of its occurrences in `asked`.
bool has_all_neighbours(const OccurrenceSeries& series, TimeRange asked, TimeRange read);

Baseline baseline_of(const OccurrenceSeries& series, const Occurrence& occurrence);

// Up to `most` occurrences whose rank by busy time is near this percentile, the nearest first.
std::vector<const Occurrence*> near_percentile(const OccurrenceSeries& series, const GroupRanges& ranges,
                                               double percent, std::size_t most);

}  // namespace tacho
