#include "tools/explain/subjects.hpp"

#include <algorithm>
#include <cstdlib>

#include "tools/analysis/frames.hpp"
#include "tools/input.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostSamples = 15;

bool was_cut_short(const Recording& recording) { return recording.ending != "exit"; }

template <bool kOnlyFrames>
class Collector : public ScopeVisitor {
 public:
  static constexpr bool kWantsOnlyTimes = kOnlyFrames;

  Collector(const TraceReader& reader, std::vector<Namesakes>& series, const ExplainOptions& options)
      : reader_(reader), series_(series), options_(options), slow_(series.size()) {}

  static bool takes_plain(const Thread& /*thread*/, Nanos /*from*/, Nanos /*to*/) { return true; }
  void finished_plain(const Thread& thread, std::span<const PlainScope> /*scopes*/, bool /*unknown*/) {
    note_work(thread);
  }

  std::uint32_t begin(const Event& event, std::uint32_t /*parent*/) {
    if (!kOnlyFrames && series_of(event.name, false)) arguments_.begin(*event.thread, event.args);
    return 0;
  }
  void finished(const Thread& thread, const Scope& scope) {
    note_work(thread);
    add_scope(thread, scope, false);
  }
  void unfinished(const Thread& thread, const Scope& scope) {
    if (was_cut_short(*thread.recording) && scope.depth < thread.open.size() &&
        reader_.find_thread(*thread.recording, thread.tid) == &thread) {
      add_scope(thread, scope, true);
    }
  }

  void loose(const LooseScope& scope) {
    const std::optional<std::size_t> series = series_of(scope.name, false);
    const Recording& recording = *scope.origin.recording;
    const bool async = scope.site->type == EventType::async_begin;
    auto held = of_spans_.extract({&recording, scope.name, scope.id});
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
    add(subject, held ? held.mapped().view() : std::span<const Argument>());
  }

  void other(const Event& event, const ThreadClock* clock) {
    if (!kOnlyFrames) arguments_.follow(event);
    if (event.type == EventType::async_begin && series_of(event.name, false))
      of_spans_[LinkKey(event)].merge(event.args);
    const std::optional<Scope> frame = frames_.add(event, clock);
    const std::optional<std::size_t> series =
        event.type == EventType::frame && clock != nullptr ? series_of(event.name, true) : std::nullopt;
    if (!series) return;
    auto& [current, has_work] = open_frames_[{event.recording->id, *series}];
    const Actor actor{event.recording->id, event.thread->tid, {}, event.thread->name};
    if (frame) {
      // Where its marks are on two threads, either may be the one that made it.
      if (!has_work || current.probe.actor.is(actor)) current.probe.actor = actor;
      current.probe.to = event.time;
      current.ignored = ignored_of(*frame);
      add(current, {});
    }
    has_work = false;
    current = {.series = *series,
               .kind = OccurrenceKind::frame,
               .probe = {.actor = actor, .from = event.time},
               .pid = event.recording->pid};
    current.arguments.merge(event.args);
  }

  void thread_done(const Thread& thread, const ThreadClock& /*clock*/, bool exited) {
    at_end_ |= !exited;
    arguments_.erase(thread);
    frames_.thread_done(thread, exited);
  }

  std::vector<Occurrence> finish() {
    for (const LooseScope& frame : frames_.unfinished()) {
      const std::optional<std::size_t> series = series_of(frame.name, true);
      if (!series) continue;
      Occurrence& subject = open_frames_[{frame.origin.recording->id, *series}].subject;
      subject.open = true;
      subject.probe.to = watched_until(*frame.origin.recording);
      add(subject, {});
    }
    std::vector<Occurrence> all;
    for (std::vector<Occurrence>& some : slow_) all.insert(all.end(), some.begin(), some.end());
    drop_work_of_known_spans(all);
    std::ranges::stable_sort(all, std::greater(), [this](const Occurrence& subject) { return excess_of(subject); });
    std::vector<Occurrence> chosen;
    for (Occurrence& subject : all) {
      // One delay shows in a scope and in all those around it, of which the outermost tells the most.
      const auto same = std::ranges::find_if(chosen, [&](const Occurrence& other) { return nest(subject, other); });
      if (same == chosen.end()) {
        chosen.push_back(std::move(subject));
      } else if (subject.duration() > same->duration() && 2 * excess_of(subject) > excess_of(*same)) {
        *same = std::move(subject);
      }
    }
    std::ranges::stable_sort(chosen, std::greater(), [this](const Occurrence& subject) { return excess_of(subject); });
    chosen.resize(std::min(chosen.size(), options_.most));
    return chosen;
  }

 private:
  struct OpenFrame {
    Occurrence subject;
    bool has_work = false;  // on the thread that began it
  };

  void note_work(const Thread& thread) {
    for (auto& [key, frame] : open_frames_)
      frame.has_work |= key.first == thread.recording->id && frame.subject.probe.actor.tid == thread.tid;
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

  std::optional<std::size_t> series_of(NameId name, bool frames) {
    std::vector<std::optional<std::optional<std::size_t>>>& known = known_[frames ? 1 : 0];
    if (name >= known.size()) known.resize(name + std::size_t{1});
    auto& entry = known[name];
    if (entry) return *entry;
    const auto found =
        std::ranges::find_if(series_, [&](const Namesakes& any) { return any.frames == frames && any.name == name; });
    return entry.emplace(found == series_.end() ? std::nullopt : std::optional<std::size_t>(found - series_.begin()));
  }

  void add_scope(const Thread& thread, const Scope& scope, bool open) {
    const std::optional<std::size_t> series =
        kOnlyFrames || (scope.is_work() && !open) ? std::nullopt : series_of(scope.name, false);
    if (!series) return;
    Actor actor = Actor::of(thread);
    if (thread.fiber && scope.depth < thread.fiber->base) actor.fiber.reset();
    add({.series = *series,
         .probe = {.actor = std::move(actor),
                   .from = scope.begin,
                   .to = open ? end_of(*thread.recording) : scope.begin + scope.duration},
         .pid = thread.recording->pid,
         .open = open,
         .ignored = ignored_of(scope)},
        arguments_.at(thread, scope.depth));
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
    Namesakes& series = series_[subject.series];
    if (series.typical && !subject.open && !subject.given) {
      keep(series.samples, std::min<std::size_t>(kMostSamples, series.count / 2), subject.probe,
           [typical = *series.typical](const Probe& probe) { return std::abs(probe.to - probe.from - typical); });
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
  std::array<std::vector<std::optional<std::optional<std::size_t>>>, 2> known_;
  Frames frames_;
  std::map<std::pair<std::uint64_t, std::size_t>, OpenFrame> open_frames_;
  ScopeArguments arguments_;
  ByLink<HeldArguments> of_spans_;
  bool at_end_ = false;
};

template <bool kOnlyFrames>
std::vector<Occurrence> collect(TraceReader& reader, std::vector<Namesakes>& series, const ExplainOptions& options) {
  Collector<kOnlyFrames> collector(reader, series, options);
  ScopeWalker().walk(reader, collector);
  return collector.finish();
}

}  // namespace

std::vector<Occurrence> find_subjects(const TraceReader& trace, std::vector<Namesakes>& series,
                                      const ExplainOptions& options) {
  TraceReader reader = trace.another_pass();
  return (std::ranges::all_of(series, &Namesakes::frames) ? collect<true> : collect<false>)(reader, series, options);
}

}  // namespace tacho
