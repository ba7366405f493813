#include "analysis/explain/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/explain/causes.hpp"
#include "analysis/explain/findings.hpp"
#include "analysis/explain/hitch_sample.hpp"
#include "analysis/explain/series_choice.hpp"
#include "analysis/explain/series_collection.hpp"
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

// So many occurrences make a tail, and so many say what is usual in a group of recordings.
constexpr std::size_t kTailMembers = 31;
constexpr std::size_t kMediansOfGroup = 7;
constexpr std::size_t kMostTails = 8;
constexpr std::size_t kMostPhases = 3;
constexpr std::size_t kSampledHitches = 50;

using Occurrences = std::vector<const Occurrence*>;

// Something whose time is compared with that of typical occurrences.
struct Question {
  Explanation* answer;
  Occurrences members;  // one, or all of a tail
  Occurrences typical;
  bool is_shown;
  const OccurrenceCollector::Key* pooled_key = nullptr;  // if those are of several groups
};

class Explainer {
 public:
  Explainer(Trace& trace, Explanations& all) : trace_(trace), all_(all), options_(all.options) {}

  // Keeps only what may be explained in the end.
  void add_group(std::size_t group, CollectedSeries& found) {
    for (const NameId name : found.names) {
      if (std::ranges::find(all_.names, name) == all_.names.end()) all_.names.push_back(name);
    }
    all_.has_all_hitches &= found.names.size() < kMostSeries;
    all_.has_further_values |= options_.by && found.series.size() > OccurrenceCollector::kMostSeries;
    for (const auto& [key, series] : found.series) {
      all_.occurrences += series.asked_count();
      all_.has_all_hitches &= series.is_complete();
      all_.has_values |= key.second.has_value();
    }
    GroupEvidence& evidence = all_.groups[group];
    evidence.tracks = {found.summary.tracks.rows, {}, {}, found.summary.tracks.lateness};
    if (options_.percentile) return pool(group, found.series);
    evidence.series = std::move(found.series);
    rank(group);
  }

  void explain() {
    options_.percentile ? ask_for_tails(*options_.percentile) : ask_for_hitches();
    load_timelines();
    FindingsGatherer findings(all_);
    for (const Question& question : questions_) answer(question, findings);
    gather_roots();
    all_.unknowns = unknowns_of(all_);
    std::ranges::copy(findings.problems(), std::back_inserter(all_.unknowns));
  }

 private:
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

  // Each occurrence is compared with its neighbours in its own group. The worst of all groups so far are kept.
  void rank(std::size_t group) {
    std::vector<RankedOccurrence> ranked;
    std::vector<SlowPhase> phases;
    const bool has_enough_others = !options_.id && !options_.follows_all && subjects_.size() >= options_.most;
    std::vector<const OccurrenceSeries*> all_series;
    for (const auto& [key, series] : all_.groups[group].series) all_series.push_back(&series);
    std::vector<SeriesRanking> rankings(all_series.size());
    trace_.pool().for_each(rankings.size(), [&](std::size_t index) {
      rankings[index] = rank_series(*all_series[index], options_.range[group], options_.id, has_enough_others);
    });
    for (SeriesRanking& ranking : rankings) {
      std::ranges::copy_if(ranking.ranked, std::back_inserter(ranked),
                           [&](const RankedOccurrence& any) { return !options_.id || any.occurrence->is_async(); });
      if (!options_.id) std::ranges::move(ranking.phases, std::back_inserter(phases));
    }
    std::vector<RankedOccurrence> chosen = choose_subjects(std::move(ranked));
    if (options_.filter_subjects) options_.filter_subjects(chosen);
    all_.hitches += static_cast<std::uint64_t>(std::ranges::count(chosen, true, &RankedOccurrence::is_hitch));
    subjects_.insert(subjects_.end(), chosen.begin(), chosen.end());
    std::ranges::stable_sort(subjects_, is_worse);
    // A snapshot that is read alone leads with what triggered it.
    const auto triggering = std::ranges::find_if(subjects_, [&](const RankedOccurrence& any) {
      return trace_.groups().size() == 1 && has_triggered(*any.occurrence);
    });
    if (triggering != subjects_.end()) std::rotate(subjects_.begin(), triggering, triggering + 1);
    most_shown_ = options_.shows_each_name ? bring_each_name_forward() : options_.most;
    for (; subjects_.size() > std::max(most_shown_, options_.most_followed); subjects_.pop_back()) {
      if (options_.samples_the_rest && subjects_.back().is_hitch) rest_.add(subjects_.back());
    }

    // A slowdown shows in a scope and in all those around it.
    std::ranges::move(std::exchange(phases_, {}), std::back_inserter(phases));
    std::ranges::stable_sort(phases, std::greater(), &SlowPhase::excess);
    for (const SlowPhase& phase : phases) {
      const auto overlaps = [&](const SlowPhase& any) {
        return any.typical->group() == phase.typical->group() && any.range.from < phase.range.to &&
               phase.range.from < any.range.to;
      };
      if (phases_.size() < kMostPhases && std::ranges::none_of(phases_, overlaps)) phases_.push_back(phase);
    }

    std::set<std::size_t> needed;
    for (const RankedOccurrence& subject : subjects_) needed.insert(subject.occurrence->group());
    for (const RankedOccurrence& hitch : rest_.kept()) needed.insert(hitch.occurrence->group());
    for (const SlowPhase& phase : phases_) needed.insert(phase.typical->group());
    std::erase_if(all_.groups, [&](const auto& entry) { return !needed.contains(entry.first); });
  }

  // Returns how many subjects are to be shown.
  std::size_t bring_each_name_forward() {
    std::set<NameId> names;
    std::size_t shown = 0;
    for (auto subject = subjects_.begin(); subject != subjects_.end() && names.size() < kMostSeries; ++subject) {
      const bool is_first = names.insert(subject->occurrence->name).second;
      if (shown < options_.most || (is_first && subject->is_hitch))
        std::rotate(subjects_.begin() + static_cast<std::ptrdiff_t>(shown++), subject, subject + 1);
    }
    return std::max(shown, options_.most);
  }

  void ask_for_hitches() {
    if (options_.id && subjects_.empty())
      throw std::runtime_error(fmt::format("no async span has the id {}", hex(*options_.id)));
    const std::size_t examined =
        options_.follows_all ? subjects_.size()
                             : std::max(most_shown_, std::min<std::size_t>(all_.hitches, options_.most_followed));
    for (const RankedOccurrence& subject : std::span(subjects_).first(std::min(examined, subjects_.size())))
      ask_about(subject, baseline_of(*subject.series, *subject.occurrence), all_.shown < most_shown_);
    std::vector<RankedOccurrence> sampled = rest_.kept();
    std::ranges::stable_sort(sampled, is_worse);
    for (const RankedOccurrence& hitch : sampled) {
      ask_about(hitch, baseline_of(*hitch.series, *hitch.occurrence), false);
      all_.examined.back().weight = rest_.weight_of(hitch);
    }

    all_.phases.reserve(kMostPhases);
    for (const SlowPhase& phase : phases_) {
      const Nanos excess = phase.excess / static_cast<Nanos>(phase.count);
      Explanation& change =
          all_.phases.emplace_back(ExplainedPhase{phase, {phase.typical, nullptr, phase.usual.duration, excess}})
              .change;
      questions_.push_back({&change, {phase.typical}, phase.usual.typical, true});
    }
  }

  // A tail is that of all groups together.
  void pool(std::size_t group, SeriesByKey& found) {
    for (auto& [key, series] : found) {
      for (const Occurrence* median : near_percentile(series, options_.range, 50, kMediansOfGroup))
        medians_[{group, key}].push_back(&all_.medians.emplace_back(*median));
      const auto earlier = all_.pooled.find(key);
      earlier != all_.pooled.end() ? earlier->second.merge(series) : void(all_.pooled.emplace(key, std::move(series)));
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
    for (auto& [key, series] : all_.pooled) {
      series.finish();
      all_.has_all_hitches &= series.is_complete();
      const Occurrences members = near_percentile(series, options_.range, percent, kTailMembers);
      const Occurrences typical = near_percentile(series, options_.range, 50, kTailMembers);
      if (!members.empty())
        tails.push_back({&key, members, typical, members.front()->busy() - typical.front()->busy()});
    }
    // A scope's tail is a part of that of the scope around it, so without a name the longest scope is meant.
    const bool takes_longest =
        !options_.name && !tails.empty() && tails.front().members.front()->kind() == OccurrenceKind::scope;
    const auto total_of = [&](const SeriesTail& tail) {
      return static_cast<double>(tail.typical.front()->busy()) * static_cast<double>(all_.pooled.at(*tail.key).count());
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
      const std::size_t first_question = questions_.size();
      questions_.push_back({&mean, tail.members, tail.typical, true});
      for (const Occurrence* member : tail.members) {
        if (all_.shown < options_.most)
          ask_about({member, nullptr, member->busy() - tail.typical.front()->busy(), true}, {typical, tail.typical},
                    true);
      }
      for (Question& question : std::span(questions_).subspan(first_question))
        question.pooled_key = trace_.groups().size() > 1 ? tail.key : nullptr;
    }
  }

  // The occurrences by which work in a group is called unusual.
  const Occurrences& typical_in(std::size_t group, const Question& question) {
    return question.pooled_key != nullptr ? medians_[{group, *question.pooled_key}] : question.typical;
  }

  void load_timelines() {
    std::map<std::size_t, std::set<const Occurrence*>> needed;
    for (const Question& question : questions_) {
      for (const Occurrence* typical : question.typical) needed[typical->group()].insert(typical);
      for (const Occurrence* member : question.members) {
        const Occurrences& typical = typical_in(member->group(), question);
        needed[member->group()].insert(typical.begin(), typical.end());
        needed[member->group()].insert(member);
      }
    }
    for (const auto& [group, occurrences] : needed) {
      GroupEvidence& evidence = all_.groups[group];
      evidence.timeline = load_timeline(trace_, Occurrences(occurrences.begin(), occurrences.end()), evidence.tracks);
    }
  }

  std::vector<const Breakdown*> breakdowns_of(const Occurrences& occurrences) {
    std::vector<const Breakdown*> breakdowns;
    for (const Occurrence* occurrence : occurrences) {
      const auto [entry, is_new] = breakdowns_.try_emplace(occurrence);
      if (is_new) entry->second = break_down(all_.timeline_of(*occurrence->thread.recording), *occurrence);
      breakdowns.push_back(&entry->second);
    }
    return breakdowns;
  }

  // Idle time is never a cause, so the pass that prolonged it is one in its place, unless another wait led to it.
  void add_gpu_cause(Explanation& slow, UsualWork& usual) const {
    if (!slow.causes.empty() && slow.causes.front().root().kind == TimeKind::gpu) return;
    std::optional<TrackWork> worst;
    const WindowTimeline& timeline = all_.timeline_of(*slow.subject->thread.recording);
    for (const TimelineLane& lane : timeline.lanes) {
      if (!lane.is_track || lane.recording != slow.subject->thread.recording) continue;
      const auto work = unusual_work_on(timeline, lane, {slow.subject->begin, slow.subject->end()}, usual);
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
    slow.details = &all_.timeline_of(*slow.subject->thread.recording).details.at(slow.subject);
    const std::vector<const Breakdown*> members = breakdowns_of(question.members);
    const std::vector<const Breakdown*> typical = breakdowns_of(question.typical);
    const Breakdown breakdown = mean_of(members);
    slow.most_typical = question.typical.empty() ? nullptr : question.typical.front();
    slow.causes = causes_of(breakdown, typical, options_.ignores_preemption);
    std::map<std::size_t, UsualWork> usual;
    const auto usual_in = [&](const Recording& recording) -> UsualWork& {
      return usual.try_emplace(recording.group, all_.timeline_of(recording), typical_in(recording.group, question))
          .first->second;
    };
    for (Cause& cause :
         std::span(slow.causes)
             .first(question.is_shown ? slow.causes.size() : std::min<std::size_t>(slow.causes.size(), 1))) {
      const TimelineLane* lane = cause.activity.longest.actor.lane;
      const Recording& recording = lane != nullptr ? *lane->recording : *slow.subject->thread.recording;
      follow_waits(trace_, all_.timeline_of(recording), usual_in(recording), cause);
    }
    if (slow.subject->is_held_by_gpu) add_gpu_cause(slow, usual_in(*slow.subject->thread.recording));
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
      common.hitches += slow.weight;
      common.is_estimated |= slow.weight > 1;
      const double stands_for = std::min(slow.weight * static_cast<double>(slow.excess), 0x1p62);
      common.excess = OffCpu::add_capped(common.excess, slow.weight > 1 ? std::llround(stands_for) : slow.excess);
    }
    std::ranges::stable_sort(all_.roots, std::greater(), &CommonRoot::excess);
  }

  Trace& trace_;
  Explanations& all_;
  const ExplainOptions& options_;
  std::vector<RankedOccurrence> subjects_;
  HitchSample rest_{kSampledHitches};  // of those that are not among the subjects
  std::size_t most_shown_ = 0;
  std::vector<SlowPhase> phases_;
  std::map<std::pair<std::size_t, OccurrenceCollector::Key>, Occurrences> medians_;  // by group and series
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
  Explanations& all = result.explanations;
  Explainer explainer(trace, all);
  const std::size_t first = options.group.value_or(0);
  const std::size_t groups = options.group ? 1 : trace.groups().size();
  for (std::size_t group = first; group < first + groups; ++group) {
    if (groups > 1) trace.set_progress_part(static_cast<double>(group) / groups, (group + 1.0) / groups);
    if (groups > 1 && options.range[group].from >= options.range[group].to) continue;
    CollectedSeries found = collect_series(trace, group, all.options, summary_options);
    explainer.add_group(group, found);
    if (groups == 1) result.summary = std::move(found.summary);
  }
  if (all.names.empty() && groups > 1)
    result.summary = summarise(trace, {.range = options.range, .durations_only = true});
  if (all.names.empty() && options.name)
    throw std::runtime_error(unknown_name_message(trace, result.summary, *options.name));
  explainer.explain();
  return result;
}

}  // namespace tacho
