#include "analysis/explain/subjects.hpp"

#include <algorithm>
#include <cstdlib>

#include "analysis/model/frames.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostSamples = 15;

bool was_cut_short(const Recording& recording) { return recording.ending != EndingKind::exit; }

class Collector : public ScopeVisitor {
 public:
  Collector(const TraceReader& reader, std::vector<Namesakes>& series, const ExplainOptions& options)
      : reader_(reader), series_(series), options_(options), slow_(series.size()), samples_(series.size()) {
    for (std::size_t index = 0; index < series.size(); ++index) {
      if (series[index].name >= series_of_name_.size()) series_of_name_.resize(series[index].name + std::size_t{1});
      series_of_name_[series[index].name] = index;
    }
  }

  void finished(const Thread& thread, const Scope& scope) override { add_scope(thread, scope, false); }
  void unfinished(const Thread& thread, const Scope& scope, Nanos /*last_seen*/) override {
    if (was_cut_short(*thread.recording) && scope.depth < thread.open.size() &&
        reader_.find_thread(*thread.recording, thread.tid) == &thread) {
      add_scope(thread, scope, true);
    }
  }

  void loose(const LooseScope& scope) override {
    const std::optional<std::size_t> series = series_of(scope.name);
    const Recording& recording = *scope.origin.recording;
    const bool async = scope.site->type == EventType::async_begin;
    if (!series || scope.is_work()) return;
    if (!scope.finished && !(at_end_ && was_cut_short(recording))) return;
    Occurrence subject{.series = *series,
                       .kind = scope.site->type == EventType::begin ? OccurrenceKind::scope : OccurrenceKind::span,
                       .probe = {.actor = {recording.id, scope.origin.tid},
                                 .from = scope.begin,
                                 .to = scope.finished ? scope.begin + scope.duration : watched_until(recording)},
                       .pid = recording.pid,
                       .open = !scope.finished,
                       .given = scope.site->type == EventType::span,
                       .ignored = ignored_of(scope)};
    if (async) {
      subject.probe.target = Probe::Target::span;
      subject.probe.span = series_[*series].name;
      subject.probe.id = scope.id;
    } else if (!subject.given) {
      subject.probe.actor.fiber = scope.id.low;
    }
    add(subject, scope.args);
  }

  void frame(const Frame& frame) override {
    const std::optional<std::size_t> series = series_of(frame.name);
    if (!series) return;
    const Recording& recording = *frame.origin.recording;
    const auto actor_of = [&](const Origin& origin) {
      const Thread* thread = reader_.find_thread(recording, origin.tid);
      return Actor{recording.id, origin.tid, {}, thread != nullptr ? thread->name : ""};
    };
    Occurrence current{.series = *series,
                       .kind = OccurrenceKind::frame,
                       .probe = {.actor = actor_of(frame.origin),
                                 .from = frame.begin,
                                 .to = frame.finished ? frame.begin + frame.duration : watched_until(recording)},
                       .pid = recording.pid,
                       .open = !frame.finished,
                       .ignored = ignored_of(frame)};
    if (frame.handover && frame.fiber) {
      current.probe.actor = actor_of(frame.last_thread);
      current.probe.actor.fiber = frame.fiber;
    } else if (frame.handover) {
      hand_over(current.probe, actor_of(frame.last_thread), *frame.handover);
    }
    add(current, frame.args);
  }

  void thread_done(const Thread& /*thread*/, const ThreadClock& /*clock*/, bool exited) override { at_end_ |= !exited; }

  Subjects finish() {
    for (std::size_t series = 0; series < series_.size(); ++series) {
      for (Sample& sample : samples_[series]) series_[series].samples.push_back(std::move(sample.probe));
    }
    std::vector<Occurrence> all;
    for (std::vector<Occurrence>& some : slow_) all.insert(all.end(), some.begin(), some.end());
    drop_work_of_known_spans(all);
    std::ranges::stable_sort(all, std::greater(), [this](const Occurrence& subject) { return excess_of(subject); });
    return choose(std::move(all));
  }

 private:
  struct Sample {
    Probe probe;
    Nanos distance;  // from the typical duration
  };

  // The thread that has the larger part of the frame becomes its actor.
  static void hand_over(Probe& probe, const Actor& second, Nanos time) {
    const TimeRange before{probe.from, time};
    const TimeRange after{time, probe.to};
    if (time - probe.from >= probe.to - time) {
      probe.share = {second.tid, before, after};
    } else {
      probe.share = {std::exchange(probe.actor, second).tid, after, before};
    }
  }

  // `all` is worst first. After the worst, those that stand out have precedence over those that are merely long.
  [[nodiscard]] Subjects choose(std::vector<Occurrence> all) const {
    const auto stands_out = [this](const Occurrence& any) { return any.stands_out(series_[any.series].typical); };
    if (!all.empty()) std::stable_partition(all.begin() + 1, all.end(), stands_out);
    Subjects chosen;
    for (Occurrence& subject : all) {
      // One delay shows in a scope and in all those around it, of which the outermost tells the most.
      const auto same =
          std::ranges::find_if(chosen.slowest, [&](const Occurrence& other) { return nest(subject, other); });
      if (same != chosen.slowest.end()) {
        if (subject.duration() > same->duration() && 2 * excess_of(subject) > excess_of(*same) &&
            (stands_out(subject) || !stands_out(*same))) {
          *same = std::move(subject);
        }
      } else if (chosen.slowest.size() < options_.most) {
        chosen.slowest.push_back(std::move(subject));
      } else {
        chosen.omits_slow_ones |= stands_out(subject);
      }
    }
    std::ranges::stable_sort(chosen.slowest, std::greater(), [this](const Occurrence& any) { return excess_of(any); });
    return chosen;
  }

  // Open work stands for its span only where a ring has overwritten that.
  static void drop_work_of_known_spans(std::vector<Occurrence>& all) {
    std::map<std::size_t, Nanos> earliest;
    for (const Occurrence& any : all) {
      if (!any.open || any.kind != OccurrenceKind::span) continue;
      Nanos& from = earliest.try_emplace(any.series, any.probe.from).first->second;
      from = std::min(from, any.probe.from);
    }
    std::erase_if(all, [&](const Occurrence& any) {
      const auto span = earliest.find(any.series);
      return any.open && any.kind == OccurrenceKind::scope && span != earliest.end() && span->second <= any.probe.from;
    });
  }

  static bool nest(const Occurrence& a, const Occurrence& b) {
    return a.kind == OccurrenceKind::scope && b.kind == OccurrenceKind::scope && a.probe.actor.is(b.probe.actor) &&
           a.probe.from < b.probe.to && b.probe.from < a.probe.to;
  }

  [[nodiscard]] Nanos excess_of(const Occurrence& subject) const {
    return subject.duration() - subject.ignored - series_[subject.series].typical.value_or(0);
  }
  [[nodiscard]] Nanos ignored_of(const Scope& scope) const {
    return options_.ignores_preemption ? scope.off.preempted : 0;
  }

  [[nodiscard]] std::optional<std::size_t> series_of(NameId name) const {
    return name < series_of_name_.size() ? series_of_name_[name] : std::nullopt;
  }

  [[nodiscard]] std::size_t samples_wanted(std::size_t series) const {
    return series_[series].typical ? std::min<std::size_t>(kMostSamples, series_[series].count / 2) : 0;
  }
  [[nodiscard]] Nanos distance_of(std::size_t series, Nanos time) const {
    return std::abs(time - series_[series].typical.value_or(0));
  }

  // A quick test for the many scopes that are neither among the slowest nor among the most typical so far.
  [[nodiscard]] bool is_unremarkable(std::size_t series, Nanos time) const {
    const std::vector<Occurrence>& slow = slow_[series];
    const std::vector<Sample>& samples = samples_[series];
    return slow.size() == options_.most && time <= slow.back().duration() - slow.back().ignored &&
           samples.size() == samples_wanted(series) &&
           (samples.empty() || distance_of(series, time) >= samples.back().distance);
  }

  void add_scope(const Thread& thread, const Scope& scope, bool open) {
    const std::optional<std::size_t> series = (scope.is_work() && !open) ? std::nullopt : series_of(scope.name);
    if (!series || (!open && is_unremarkable(*series, scope.duration - ignored_of(scope)))) return;
    Actor actor = Actor::of(thread);
    if (thread.fiber && scope.depth < thread.fiber->base) actor.fiber.reset();
    add({.series = *series,
         .probe = {.actor = std::move(actor),
                   .from = scope.begin,
                   .to = open ? end_of(*thread.recording) : scope.begin + scope.duration},
         .pid = thread.recording->pid,
         .open = open,
         .ignored = ignored_of(scope)},
        scope.args);
  }

  // Keeps `list` in rising order of `cost`, with no more than `most` items. Returns where the new one went, if it did.
  template <class Item, class Cost>
  static Item* keep(std::vector<Item>& list, std::size_t most, const Item& item, Cost cost) {
    const auto place = static_cast<std::size_t>(std::ranges::upper_bound(list, cost(item), {}, cost) - list.begin());
    if (place >= most) return nullptr;
    list.insert(list.begin() + static_cast<std::ptrdiff_t>(place), item);
    if (list.size() > most) list.pop_back();
    return &list[place];
  }

  void add(const Occurrence& subject, std::span<const Argument> arguments) {
    if (!subject.open && !subject.given) {
      const Sample sample{subject.probe, distance_of(subject.series, subject.duration() - subject.ignored)};
      keep(samples_[subject.series], samples_wanted(subject.series), sample,
           [](const Sample& any) { return any.distance; });
    }
    if (!options_.range.holds(subject.probe.from) || (subject.open && excess_of(subject) <= 0)) return;
    Occurrence* kept = keep(slow_[subject.series], options_.most, subject,
                            [](const Occurrence& any) { return any.ignored - any.duration(); });
    if (kept != nullptr) kept->arguments.merge(arguments);
  }

  const TraceReader& reader_;
  std::vector<Namesakes>& series_;
  const ExplainOptions& options_;
  std::vector<std::vector<Occurrence>> slow_;  // by series
  std::vector<std::vector<Sample>> samples_;   // the same
  std::vector<std::optional<std::size_t>> series_of_name_;
  bool at_end_ = false;
};

}  // namespace

Subjects find_subjects(Trace& trace, const Summary& /*report*/, std::vector<Namesakes>& series,
                       const ExplainOptions& options) {
  ScopeWalker walker(trace);
  Collector collector(walker.reader(), series, options);
  walker.walk(collector);
  return collector.finish();
}

}  // namespace tacho
