#include "analysis/explain/hitches.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/model/tolerances.hpp"
#include "analysis/summary/ranks.hpp"

namespace tacho {
namespace {

using Occurrences = std::vector<const Occurrence*>;

// How many typical occurrences have their time divided, and how many neighbours of one side are looked at.
constexpr std::size_t kTypical = 7;
constexpr std::size_t kMostNeighbours = 41;

// The fewest earlier, or later, neighbours that can be a baseline by themselves.
constexpr std::size_t kFewestOfSide = 5;

// Of a long series, only the slowest and those that stand out from their block are compared with their own neighbours.
constexpr std::size_t kAlwaysCompared = 128;

constexpr std::size_t kShortestBlock = 4;
constexpr std::size_t kMostBlocks = 256;

// The standard deviation of normal values is this many of their median absolute deviations.
constexpr double kDeviationsPerMedian = 1.48;

// The lower one, if there are two.
template <class Figure>
Nanos median_figure(const Occurrences& occurrences, Figure figure) {
  std::vector<Nanos> values(occurrences.size());
  std::ranges::transform(occurrences, values.begin(), [&](const Occurrence* any) { return std::invoke(figure, *any); });
  return nth_least(values, (values.size() - 1) / 2);
}

Occurrences spread_over(std::span<const Occurrence> all, std::size_t most) {
  Occurrences some;
  const std::size_t count = std::min(all.size(), most);
  for (std::size_t index = 0; index < count; ++index) some.push_back(&all[index * all.size() / count]);
  return some;
}

// How far before and after it the neighbours are taken from, at least.
Nanos reach_of(const Occurrence& occurrence) {
  return std::min(occurrence.duration, kNever / 4 / tolerance::kNeighbourhoodDurations) *
         tolerance::kNeighbourhoodDurations;
}

// The baseline is the slower of the earlier and the later neighbours, so that a step or a steady rise is not taken for
// a hitch.
Occurrences neighbours_of(std::span<const Occurrence> sample, const Occurrence& occurrence) {
  const auto count_before = [&](Nanos time) {
    return static_cast<std::size_t>(std::ranges::lower_bound(sample, time, {}, &Occurrence::begin) - sample.begin());
  };
  const Nanos reach = reach_of(occurrence);
  const std::size_t before = count_before(occurrence.begin);
  const std::size_t after = count_before(std::max(occurrence.end(), occurrence.begin + 1));
  const std::size_t first =
      std::min(before - std::min(before, tolerance::kNeighbours), count_before(occurrence.begin - reach));
  const std::size_t last =
      std::max(std::min(after + tolerance::kNeighbours, sample.size()), count_before(occurrence.end() + reach));
  Occurrences earlier = spread_over(sample.subspan(first, before - first), kMostNeighbours);
  Occurrences later = spread_over(sample.subspan(after, last - after), kMostNeighbours);
  if (earlier.size() >= kFewestOfSide && later.size() >= kFewestOfSide)
    return median_figure(later, &Occurrence::busy) > median_figure(earlier, &Occurrence::busy) ? later : earlier;
  earlier.insert(earlier.end(), later.begin(), later.end());
  if (earlier.size() >= kFewestOfSide) return earlier;
  Occurrences others = spread_over(sample, kMostNeighbours);
  std::erase_if(others, [&](const Occurrence* any) { return any->key() == occurrence.key(); });
  return others;
}

Baseline baseline_from(Occurrences neighbours) {
  if (neighbours.empty()) return {};
  const Nanos busy = median_figure(neighbours, &Occurrence::busy);
  const Nanos duration = median_figure(neighbours, [](const Occurrence& any) { return any.duration - any.ignored; });
  std::ranges::stable_sort(neighbours, {}, [busy](const Occurrence* any) { return std::abs(any->busy() - busy); });
  neighbours.resize(std::min((neighbours.size() + 1) / 2, kTypical));
  return {duration, std::move(neighbours)};
}

Nanos least_hitch(const Occurrence& occurrence) {
  return occurrence.kind() == OccurrenceKind::frame ? tolerance::kLeastFrameHitch : tolerance::kLeastHitch;
}

RankedOccurrence compare(const OccurrenceSeries& series, const Occurrence& occurrence) {
  const Occurrences neighbours = neighbours_of(series.sample(), occurrence);
  if (neighbours.empty()) return {&occurrence, &series, occurrence.busy(), false};
  const Nanos busy = median_figure(neighbours, &Occurrence::busy);
  const Nanos duration = median_figure(neighbours, &Occurrence::duration);
  const Nanos scatter =
      median_figure(neighbours, [busy](const Occurrence& any) { return std::abs(any.busy() - busy); });
  const Nanos excess = occurrence.busy() - busy;
  // A little more work can miss a vertical blank, and the frame then waits in idle for the next.
  const Nanos delay = std::max(excess, occurrence.duration - occurrence.ignored - duration);
  const bool is_paced = occurrence.kind() == OccurrenceKind::frame;
  const bool is_noticeable =
      is_paced ? delay > share_of(duration, tolerance::kHitchShare) : excess > share_of(busy, tolerance::kHitchShare);
  return {&occurrence, &series, excess,
          is_noticeable && excess > least_hitch(occurrence) &&
              excess > share_of(scatter, kDeviationsPerMedian * tolerance::kHitchDeviations)};
}

// The sample in blocks of equal counts, each with its median.
class Blocks {
 public:
  explicit Blocks(std::span<const Occurrence> sample)
      : sample_(sample), size_(std::max(kShortestBlock, sample.size() / kMostBlocks)) {
    for (std::size_t block = 0; block < sample.size() / size_; ++block)
      levels_.push_back(
          median_figure(spread_over(sample.subspan(block * size_, size_), kMostNeighbours), &Occurrence::busy));
  }

  [[nodiscard]] Nanos level_at(Nanos time) const {
    const auto index =
        static_cast<std::size_t>(std::ranges::lower_bound(sample_, time, {}, &Occurrence::begin) - sample_.begin());
    return levels_.empty() ? 0 : levels_[std::min(index / size_, levels_.size() - 1)];
  }

  // `scale` is how many occurrences each of the sample stands for.
  [[nodiscard]] std::vector<SlowPhase> phases(double scale) const {
    std::vector<SlowPhase> found;
    if (levels_.empty()) return found;
    std::vector<Nanos> sorted = levels_;
    std::ranges::sort(sorted);
    const Nanos usual = sorted[sorted.size() / 5];
    const Nanos limit = std::max(share_of(usual, tolerance::kPhaseFactor), usual + least_hitch(sample_.front()));
    Nanos total = 0;
    for (const Occurrence& any : sample_) total = OffCpu::add_capped(total, any.busy());
    for (std::size_t first = 0, after = 0; first < levels_.size(); first = after + 1) {
      // A single quick block does not end a phase.
      const auto is_slow = [&](std::size_t block) { return block < levels_.size() && levels_[block] > limit; };
      for (after = first; is_slow(after) || (after > first && is_slow(after + 1));) ++after;
      if (after - first < 2) continue;
      SlowPhase phase = phase_of(first, after, limit);
      const Nanos usual_duration = phase.usual.duration.value_or(0);
      const bool keeps_pace = phase.typical->kind() == OccurrenceKind::frame &&
                              phase.typical->duration - phase.typical->ignored - usual_duration <
                                  share_of(usual_duration, tolerance::kPacedPhaseShare);
      if (keeps_pace || phase.excess < share_of(total, tolerance::kLeastPhaseShare)) continue;
      phase.count = static_cast<std::uint64_t>(std::llround(static_cast<double>(phase.count) * scale));
      phase.excess = share_of(std::min(phase.excess, share_of(kNever / 2, 1 / scale)), scale);
      found.push_back(std::move(phase));
    }
    return found;
  }

 private:
  [[nodiscard]] SlowPhase phase_of(std::size_t first_block, std::size_t after_block, Nanos limit) const {
    std::size_t first = first_block * size_;
    std::size_t after = after_block * size_;
    while (first > 0 && sample_[first - 1].busy() > limit) --first;
    while (sample_[first].busy() <= limit) ++first;
    while (after < sample_.size() && sample_[after].busy() > limit) ++after;
    while (sample_[after - 1].busy() <= limit) --after;

    // It is compared with the quick occurrences before it, or else with those after it.
    Occurrences usual;
    const auto add_quick = [&](std::size_t index) {
      if (usual.size() < tolerance::kNeighbours && sample_[index].busy() <= limit) usual.push_back(&sample_[index]);
    };
    for (std::size_t index = first; index-- > 0;) add_quick(index);
    for (std::size_t index = usual.size() < kFewestOfSide ? after : sample_.size(); index < sample_.size(); ++index)
      add_quick(index);
    // A phase that fills the series has a quick block inside it.
    for (std::size_t index = usual.empty() ? first : after; index < after; ++index) add_quick(index);

    const Occurrences members = spread_over(sample_.subspan(first, after - first), kMostNeighbours);
    const Nanos more = median_figure(members, &Occurrence::busy) - median_figure(usual, &Occurrence::busy);
    const auto count = static_cast<Nanos>(after - first);
    return {{sample_[first].begin, sample_[after - 1].end()},
            after - first,
            std::min(more, kNever / 2 / count) * count,
            baseline_from(members).typical.front(),
            baseline_from(usual)};
  }

  std::span<const Occurrence> sample_;
  std::size_t size_;
  std::vector<Nanos> levels_;
};

}  // namespace

SeriesRanking rank_series(const OccurrenceSeries& series, TimeRange range, std::optional<Id> id, bool only_hitches) {
  Occurrences candidates = series.candidates();
  const auto is_too_short = [&](const Occurrence* any) { return only_hitches && any->busy() <= least_hitch(*any); };
  if (std::ranges::all_of(candidates, is_too_short)) return {};  // a phase needs longer ones too

  const Blocks blocks(series.sample());
  SeriesRanking ranking;
  ranking.phases = blocks.phases(static_cast<double>(series.count()) /
                                 static_cast<double>(std::max<std::size_t>(series.sample().size(), 1)));
  std::erase_if(ranking.phases,
                [&](const SlowPhase& phase) { return phase.range.to <= range.from || phase.range.from >= range.to; });

  std::erase_if(candidates, [&](const Occurrence* any) { return !range.holds(any->begin) || (id && any->id != *id); });
  Nanos always_from = 0;
  if (Occurrences by_time = candidates; by_time.size() > kAlwaysCompared) {
    std::ranges::nth_element(by_time, by_time.begin() + kAlwaysCompared, std::greater(), &Occurrence::busy);
    always_from = by_time[kAlwaysCompared]->busy() + 1;
  }
  for (const Occurrence* candidate : candidates) {
    if (is_too_short(candidate)) continue;
    const Nanos excess = candidate->busy() - blocks.level_at(candidate->begin);
    const bool may_stand_out = candidate->busy() >= always_from || excess > least_hitch(*candidate);
    RankedOccurrence ranked =
        may_stand_out ? compare(series, *candidate) : RankedOccurrence{candidate, &series, excess};
    // An occurrence that is typical of its phase is reported as part of the phase.
    ranked.is_hitch &= std::ranges::none_of(ranking.phases, [&](const SlowPhase& phase) {
      return phase.range.holds(candidate->begin) &&
             candidate->busy() < share_of(phase.typical->busy(), tolerance::kPhaseFactor);
    });
    if (!candidate->open || ranked.excess > 0 || id) ranking.ranked.push_back(ranked);
  }
  return ranking;
}

bool has_all_neighbours(const OccurrenceSeries& series, TimeRange asked, TimeRange read) {
  const std::vector<Occurrence>& sample = series.sample();
  const TimeRange all;
  return std::ranges::all_of(series.candidates(), [&](const Occurrence* any) {
    if (!asked.holds(any->begin)) return true;
    const auto before = std::ranges::lower_bound(sample, any->begin, {}, &Occurrence::begin) - sample.begin();
    const auto after = sample.end() - std::ranges::upper_bound(sample, any->end(), {}, &Occurrence::begin);
    const auto enough = static_cast<std::ptrdiff_t>(tolerance::kNeighbours);
    return (read.from == all.from || (before >= enough && read.from <= any->begin - reach_of(*any))) &&
           (read.to == all.to || (after >= enough && read.to >= any->end() + reach_of(*any)));
  });
}

Baseline baseline_of(const OccurrenceSeries& series, const Occurrence& occurrence) {
  return baseline_from(neighbours_of(series.sample(), occurrence));
}

std::vector<const Occurrence*> near_percentile(const OccurrenceSeries& series, const GroupRanges& ranges,
                                               double percent, std::size_t most) {
  // For the p99, the band is from the p98.75 to the p99.25. It is at most this many percent wide on each side.
  constexpr double kWidestBand = 2.5;
  Occurrences all;
  for (const Occurrence& any : series.sample()) {
    if (ranges[any.group()].holds(any.begin)) all.push_back(&any);
  }
  if (all.empty()) return all;
  std::ranges::stable_sort(all, {}, &Occurrence::busy);
  const auto index_of = [&](double at) {
    return static_cast<std::size_t>(std::clamp<std::uint64_t>(nearest_rank(at, all.size()), 1, all.size()) - 1);
  };
  const double band = std::min((100 - percent) / 4, kWidestBand);
  const std::size_t centre = index_of(percent);
  const std::size_t reach = std::min(centre - index_of(percent - band), index_of(percent + band) - centre);
  Occurrences near = {all[centre]};
  for (std::size_t steps = std::min(reach, (most - 1) / 2), step = 1; step <= steps; ++step)
    near.insert(near.end(), {all[centre + step * reach / steps], all[centre - step * reach / steps]});
  return near;
}

}  // namespace tacho
