#include "analysis/explain/explain.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/explain/causes.hpp"
#include "analysis/explain/findings.hpp"
#include "analysis/explain/series_choice.hpp"
#include "analysis/explain/subject_choice.hpp"
#include "analysis/explain/timeline_loader.hpp"
#include "analysis/explain/track_work.hpp"
#include "analysis/explain/unknowns.hpp"
#include "analysis/explain/waits.hpp"
#include "analysis/model/tolerances.hpp"
#include "analysis/wording/units.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

// So many hitches are followed to their roots for the summary, and so many occurrences make a tail.
constexpr std::size_t kMostExamined = 50;
constexpr std::size_t kTailMembers = 31;
constexpr std::size_t kMostTails = 8;
constexpr std::size_t kMostPhases = 3;

// A range is widened by this much for the neighbours of what is in it, and by ever more until there are enough.
constexpr Nanos kFirstMargin = 20 * kMillisecond;
constexpr Nanos kMarginGrowth = 16;

using Occurrences = std::vector<const Occurrence*>;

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

// Finds the series and their occurrences in `range`.
void collect(Trace& trace, TimeRange range, SummaryOptions summary_options, SummaryAndExplanations& result) {
  Explanations& all = result.explanations;
  const ExplainOptions& options = all.options;
  OccurrenceCollector first_names(trace, range, options);
  summary_options.range = range;
  const bool can_listen = !options.needs_arguments() && summary_options.selection.empty();
  summary_options.listener = can_listen ? &first_names : nullptr;
  result.summary = summarise(trace, summary_options);
  all.names = choose_series(trace, result.summary, options);
  OccurrenceCollector::GpuWaits gpu_waits = gpu_waits_of(result.summary);
  if (gpu_waits.empty() && std::ranges::all_of(all.names, [&](NameId name) { return first_names.has(name); })) {
    all.series = first_names.finish();
    std::erase_if(all.series, [&](const auto& entry) {
      return std::ranges::find(all.names, entry.first.first) == all.names.end();
    });
    return;
  }
  OccurrenceCollector collector(trace, range, options, all.names);
  collector.set_gpu_waits(std::move(gpu_waits));
  ReadOptions read{.scope_arguments = options.needs_arguments()};
  if (range.from != TimeRange().from) read.ranges = {{range.from, kNever}};
  ScopeWalker(trace, {read}).walk(collector);
  all.series = collector.finish();
}

void collect_with_neighbours(Trace& trace, const SummaryOptions& summary_options, SummaryAndExplanations& result) {
  const TimeRange asked = result.explanations.options.range;
  const TimeRange span = trace.span();
  for (Nanos margin = kFirstMargin;; margin = std::min(margin, kNever / 2 / kMarginGrowth) * kMarginGrowth) {
    TimeRange range;
    if (asked.from > span.from + margin) range.from = asked.from - margin;
    if (asked.to < span.to - margin) range.to = asked.to + margin;
    collect(trace, range, summary_options, result);
    const auto has_enough = [](const auto& entry) { return entry.second.count() > 2 * tolerance::kNeighbours; };
    if (range == TimeRange() || std::ranges::any_of(result.explanations.series, has_enough)) return;
  }
}

// Something whose time is compared with that of typical occurrences.
struct Question {
  Explanation* answer;
  Occurrences members;  // one, or all of a tail
  Occurrences typical;
  bool is_shown;
};

class Explainer {
 public:
  Explainer(Trace& trace, const Summary& summary, Explanations& all)
      : trace_(trace), summary_(summary), all_(all), options_(all.options) {}

  void explain() {
    options_.percentile ? ask_for_tails(*options_.percentile) : ask_for_hitches();
    Occurrences needed;
    for (const Question& question : questions_) {
      needed.insert(needed.end(), question.members.begin(), question.members.end());
      needed.insert(needed.end(), question.typical.begin(), question.typical.end());
    }
    std::ranges::sort(needed);
    needed.erase(std::unique(needed.begin(), needed.end()), needed.end());
    all_.timeline = load_timeline(trace_, needed, summary_.tracks);

    FindingsGatherer findings(trace_, *all_.timeline);
    for (const Question& question : questions_) answer(question, findings);
    gather_roots();
    all_.unknowns = unknowns_of(all_);
    std::ranges::copy(findings.problems(), std::back_inserter(all_.unknowns));
  }

 private:
  [[nodiscard]] bool is_wanted(const Occurrence& occurrence) const {
    return (!options_.id || (occurrence.is_async() && occurrence.id == *options_.id)) &&
           (!options_.threads || options_.threads->contains(occurrence.thread.serial));
  }

  // The trigger's duration was taken before the last anchors were, so it may differ a little.
  [[nodiscard]] bool has_triggered(const Occurrence& occurrence) const {
    const std::string start = fmt::format("{} took ", trace_.name(occurrence.name));
    const std::string_view trigger = trigger_of(*occurrence.thread.recording);
    Nanos microseconds = 0;
    return trigger.starts_with(start) &&
           parse_number(trigger.substr(start.size(), trigger.rfind(' ') - start.size()), microseconds) &&
           std::abs(occurrence.duration / kMicrosecond - microseconds) <= 1 + microseconds / 1000;
  }

  void ask_about(const RankedOccurrence& ranked, Baseline baseline, bool is_shown) {
    Explanation& answer = all_.examined.emplace_back(
        Explanation{ranked.occurrence, nullptr, baseline.duration, ranked.excess, ranked.is_hitch});
    questions_.push_back({&answer, {ranked.occurrence}, std::move(baseline.typical), is_shown});
    all_.shown += is_shown ? 1 : 0;
  }

  void ask_for_hitches() {
    std::vector<RankedOccurrence> ranked;
    std::vector<SlowPhase> phases;
    for (const auto& [key, series] : all_.series) {
      SeriesRanking ranking = rank_series(series, options_.range, options_.id);
      std::ranges::copy_if(ranking.ranked, std::back_inserter(ranked),
                           [&](const RankedOccurrence& any) { return is_wanted(*any.occurrence); });
      std::ranges::copy_if(ranking.phases, std::back_inserter(phases),
                           [&](const SlowPhase& any) { return !options_.id && is_wanted(*any.typical); });
    }
    if (options_.id && ranked.empty())
      throw std::runtime_error(fmt::format("no async span has the id {}", hex(*options_.id)));

    std::vector<RankedOccurrence> subjects = choose_subjects(std::move(ranked));
    const auto triggering =
        std::ranges::find_if(subjects, [&](const RankedOccurrence& any) { return has_triggered(*any.occurrence); });
    if (triggering != subjects.end()) std::rotate(subjects.begin(), triggering, triggering + 1);
    all_.hitches = static_cast<std::uint64_t>(std::ranges::count(subjects, true, &RankedOccurrence::is_hitch));
    const std::size_t examined = std::max(options_.most, std::min<std::size_t>(all_.hitches, kMostExamined));
    for (const RankedOccurrence& subject : std::span(subjects).first(std::min(examined, subjects.size())))
      ask_about(subject, baseline_of(*subject.series, *subject.occurrence), all_.shown < options_.most);

    // A slowdown shows in a scope and in all those around it.
    std::ranges::stable_sort(phases, std::greater(), &SlowPhase::excess);
    all_.phases.reserve(kMostPhases);
    for (const SlowPhase& phase : phases) {
      const auto overlaps = [&](const ExplainedPhase& any) {
        return any.phase.range.from < phase.range.to && phase.range.from < any.phase.range.to;
      };
      if (all_.phases.size() == kMostPhases || std::ranges::any_of(all_.phases, overlaps)) continue;
      const Nanos excess = phase.excess / static_cast<Nanos>(phase.count);
      Explanation& change =
          all_.phases.emplace_back(ExplainedPhase{phase, {phase.typical, nullptr, phase.usual.duration, excess}})
              .change;
      questions_.push_back({&change, {phase.typical}, phase.usual.typical, true});
    }
  }

  void ask_for_tails(double percent) {
    struct SeriesTail {
      const OccurrenceCollector::Key* key;
      Occurrences members;
      Occurrences typical;
      Nanos excess;
    };
    std::vector<SeriesTail> tails;
    for (const auto& [key, series] : all_.series) {
      const Occurrences members = near_percentile(series, options_.range, percent, kTailMembers);
      const Occurrences typical = near_percentile(series, options_.range, 50, kTailMembers);
      if (!members.empty())
        tails.push_back({&key, members, typical, members.front()->busy() - typical.front()->busy()});
    }
    // A scope's tail is a part of that of the scope around it, so without a name the longest scope is meant.
    const bool takes_longest =
        !options_.name && !tails.empty() && tails.front().members.front()->kind() == OccurrenceKind::scope;
    const auto total_of = [&](const SeriesTail& tail) {
      return static_cast<double>(tail.typical.front()->busy()) * static_cast<double>(all_.series.at(*tail.key).count());
    };
    if (takes_longest) {
      const NameId name = std::ranges::max_element(tails, {}, total_of)->key->first;
      std::erase_if(tails, [name](const SeriesTail& tail) { return tail.key->first != name; });
    }
    std::ranges::stable_sort(tails, std::greater(), &SeriesTail::excess);
    all_.tails.reserve(kMostTails);
    all_.tails_left_out = tails.size() - std::min(tails.size(), kMostTails);
    for (const SeriesTail& tail : std::span(tails).first(std::min(tails.size(), kMostTails))) {
      const Nanos typical = tail.typical.front()->duration - tail.typical.front()->ignored;
      Explanation& mean =
          all_.tails
              .emplace_back(Tail{tail.key->second,
                                 tail.members.size(),
                                 tail.members.front()->idle + tail.typical.front()->idle > 0,
                                 {tail.members.front(), nullptr, tail.typical.front()->busy(), tail.excess}})
              .mean;
      questions_.push_back({&mean, tail.members, tail.typical, true});
      for (const Occurrence* member : tail.members) {
        if (all_.shown < options_.most)
          ask_about({member, nullptr, member->busy() - tail.typical.front()->busy(), true}, {typical, tail.typical},
                    true);
      }
    }
  }

  std::vector<const Breakdown*> breakdowns_of(const Occurrences& occurrences) {
    std::vector<const Breakdown*> breakdowns;
    for (const Occurrence* occurrence : occurrences) {
      const auto [entry, is_new] = breakdowns_.try_emplace(occurrence);
      if (is_new) entry->second = break_down(*all_.timeline, *occurrence);
      breakdowns.push_back(&entry->second);
    }
    return breakdowns;
  }

  // Idle time is never a cause, so the pass that prolonged it is one in its place, unless another wait led to it.
  void add_gpu_cause(Explanation& slow, UsualWork& usual) const {
    if (!slow.causes.empty() && slow.causes.front().root().kind == TimeKind::gpu) return;
    std::optional<TrackWork> worst;
    for (const TimelineLane& lane : all_.timeline->lanes) {
      if (!lane.is_track || lane.recording != slow.subject->thread.recording) continue;
      const auto work = unusual_work_on(*all_.timeline, lane, {slow.subject->begin, slow.subject->end()}, usual);
      if (work && (!worst || work->excess > worst->excess)) worst = work;
    }
    if (!worst || worst->excess <= share_of(slow.excess, tolerance::kUnusualShare)) return;
    const Nanos longer = usual.excess_of(worst->activity);
    const Nanos excess = std::min(longer, slow.excess);
    Cause cause{worst->activity, excess, worst->activity.time - longer};
    cause.root_is_inferred = true;
    slow.causes.insert(std::ranges::upper_bound(slow.causes, excess, std::greater(), &Cause::excess), cause);
    std::erase_if(slow.causes,
                  [&](const Cause& any) { return any.excess <= share_of(excess, tolerance::kLeastCauseShare); });
  }

  void answer(const Question& question, FindingsGatherer& findings) {
    Explanation& slow = *question.answer;
    slow.details = &all_.timeline->details.at(slow.subject);
    const std::vector<const Breakdown*> members = breakdowns_of(question.members);
    const std::vector<const Breakdown*> typical = breakdowns_of(question.typical);
    const Breakdown breakdown = mean_of(members);
    slow.causes = causes_of(breakdown, typical, options_.ignores_preemption);
    UsualWork usual(*all_.timeline, question.typical);
    for (Cause& cause :
         std::span(slow.causes)
             .first(question.is_shown ? slow.causes.size() : std::min<std::size_t>(slow.causes.size(), 1)))
      follow_waits(trace_, *all_.timeline, usual, cause);
    if (slow.subject->is_held_by_gpu) add_gpu_cause(slow, usual);
    if (!slow.causes.empty()) findings.name_root_code(slow.causes.front(), breakdown);
    if (question.is_shown)
      findings.complete(slow, breakdown, typical, question.typical, static_cast<double>(members.size()));
  }

  void gather_roots() {
    for (const Explanation& slow : all_.examined) {
      if (!slow.is_hitch || slow.causes.empty() || options_.percentile) continue;
      const auto identity_of = [](const Explanation& any) {
        const Cause& cause = any.causes.front();
        const Activity& root = cause.root();
        return std::tuple(root.scope, root.kind, cause.root_code,
                          root.stalls.empty() ? "" : root.stalls.front().longest.call);
      };
      const auto same = std::ranges::find_if(
          all_.roots, [&](const CommonRoot& any) { return identity_of(*any.worst) == identity_of(slow); });
      CommonRoot& common = same != all_.roots.end() ? *same : all_.roots.emplace_back(CommonRoot{&slow});
      ++common.hitches;
      common.excess = OffCpu::add_capped(common.excess, slow.excess);
    }
    std::ranges::stable_sort(all_.roots, std::greater(), &CommonRoot::excess);
  }

  Trace& trace_;
  const Summary& summary_;
  Explanations& all_;
  const ExplainOptions& options_;
  std::vector<Question> questions_;
  std::map<const Occurrence*, Breakdown> breakdowns_;
};

}  // namespace

std::string_view trigger_of(const Recording& recording) {
  constexpr std::array<std::string_view, 4> kOtherReasons = {"cut", "rotated", "core file", "the true ending is gone"};
  const bool is_triggered = recording.ending == EndingKind::snapshot &&
                            std::ranges::find(kOtherReasons, recording.ending_detail) == kOtherReasons.end();
  return is_triggered ? std::string_view(recording.ending_detail) : "";
}

SummaryAndExplanations explain(Trace& trace, const ExplainOptions& options, const SummaryOptions& summary_options) {
  SummaryAndExplanations result{{}, {&trace, options}};
  collect_with_neighbours(trace, summary_options, result);
  Explanations& all = result.explanations;
  if (all.names.empty() && options.name)
    throw std::runtime_error(unknown_name_message(trace, result.summary, *options.name));
  all.has_all_hitches = all.names.size() < kMostSeries;
  for (const auto& [key, series] : all.series) {
    all.occurrences += series.asked_count();
    all.has_all_hitches &= series.is_complete();
  }
  Explainer(trace, result.summary, all).explain();
  return result;
}

}  // namespace tacho
