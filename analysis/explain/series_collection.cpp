#include "analysis/explain/series_collection.hpp"

#include <algorithm>

#include "analysis/explain/series_choice.hpp"
#include "analysis/model/tolerances.hpp"

namespace tacho {
namespace {

// A range is widened by this much for the neighbours of what is in it, and by ever more until it has them all.
constexpr Nanos kFirstMargin = 20 * kMillisecond;
constexpr Nanos kMarginGrowth = 16;

// A wait for the GPU in an idle scope counts only as far as it made the frame longer than the quicker ones of its
// series.
OccurrenceCollector::GpuWaits gpu_waits_of(const Summary& summary) {
  constexpr double kQuickPercentile = 20;
  OccurrenceCollector::GpuWaits waits;
  std::map<NameId, Nanos> quick;
  for (const HeldFrame& frame : summary.tracks.held_frames) {
    const auto [usual, is_new] = quick.try_emplace(frame.name);
    if (is_new) usual->second = summary.frames.find(frame.name)->percentile(kQuickPercentile).value_or(0);
    const Nanos wait = std::min(frame.held, frame.duration - usual->second);
    if (wait > tolerance::kLeastFrameHitch) waits[{frame.recording, frame.name, frame.begin}] = wait;
  }
  return waits;
}

CollectedSeries collect_range(Trace& trace, std::size_t group, TimeRange range, const ExplainOptions& options,
                              SummaryOptions summary_options) {
  OccurrenceCollector first_names(trace, group, range, options);
  summary_options.range = range;
  summary_options.group = group;
  summary_options.threads = options.threads;
  const bool can_listen = !options.needs_arguments() && summary_options.selection.empty();
  summary_options.listener = can_listen ? &first_names : nullptr;
  CollectedSeries found{summarise(trace, summary_options), {}, {}};
  const OccurrenceCollector::GpuWaits gpu_waits = gpu_waits_of(found.summary);
  for (const std::vector<NameId>& names : choose_series(trace, found.summary, options)) {
    found.names = names;
    if (gpu_waits.empty() && std::ranges::all_of(names, [&](NameId name) { return first_names.has(name); })) {
      found.series = first_names.finish();
      std::erase_if(found.series,
                    [&](const auto& entry) { return std::ranges::find(names, entry.first.first) == names.end(); });
    } else {
      OccurrenceCollector collector(trace, group, range, options, names);
      collector.set_gpu_waits(gpu_waits);
      ReadOptions read{.scope_arguments = options.needs_arguments(), .group = group};
      if (range.from != TimeRange().from) read.ranges = {{range.from, kNever}};
      ScopeWalker(trace, {read}).walk(collector);
      found.series = collector.finish();
    }
    // A filter by argument may leave nothing of the frames, say, but some of the scopes.
    if (!found.series.empty() || options.where.empty()) break;
  }
  return found;
}

}  // namespace

CollectedSeries collect_series(Trace& trace, std::size_t group, const ExplainOptions& options,
                               const SummaryOptions& summary_options) {
  const TimeRange asked = options.range[group];
  const TimeRange span = trace.span(group);
  for (Nanos margin = kFirstMargin;; margin = std::min(margin, kNever / 2 / kMarginGrowth) * kMarginGrowth) {
    TimeRange range;
    if (asked.from > span.from + margin) range.from = asked.from - margin;
    if (asked.to < span.to - margin) range.to = asked.to + margin;
    CollectedSeries found = collect_range(trace, group, range, options, summary_options);
    // A rare series does not make all of a long trace be read for the sake of its neighbours.
    const auto is_frequent = [](const auto& entry) { return entry.second.count() > 2 * tolerance::kNeighbours; };
    const auto has_enough = [&](const auto& entry) {
      return !is_frequent(entry) || has_all_neighbours(entry.second, asked, range);
    };
    if (range == TimeRange() ||
        (std::ranges::any_of(found.series, is_frequent) && std::ranges::all_of(found.series, has_enough)))
      return found;
  }
}

}  // namespace tacho
