#include "analysis/gates/collector.hpp"

#include <algorithm>
#include <cmath>
#include <memory>

#include "analysis/gates/numbers.hpp"
#include "analysis/model/frames.hpp"
#include "analysis/model/scope_walker.hpp"
#include "analysis/summary/counter_stats.hpp"
#include "analysis/summary/kernel_stats.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

struct TimeMeasure {
  std::string_view name;
  std::optional<Nanos> (*of)(const Scope&);  // nothing where it is not known
};

std::optional<Nanos> if_known(const Scope& scope, Nanos part) {
  return scope.off.unknown == 0 ? std::optional(part) : std::nullopt;
}

// It is known also where the time off the CPU cannot be divided.
std::optional<Nanos> running_time(const Scope& scope) {
  return scope.off.unknown == scope.off.unsplit ? std::optional(scope.duration - scope.off.total()) : std::nullopt;
}

constexpr std::array<TimeMeasure, 7> kTimeMeasures = {{
    {kTime, [](const Scope& scope) { return std::optional(scope.duration); }},
    {kUnpreempted, [](const Scope& scope) { return std::optional(scope.duration - scope.off.preempted); }},
    {"self", [](const Scope& scope) { return scope.restored ? std::nullopt : std::optional(scope.self); }},
    {"running", running_time},
    {"preempted", [](const Scope& scope) { return if_known(scope, scope.off.preempted); }},
    {"blocked", [](const Scope& scope) { return if_known(scope, scope.off.blocked); }},
    {"suspended", [](const Scope& scope) { return if_known(scope, scope.off.suspended); }},
}};

// The counters of `count:` that are times.
constexpr std::array<std::string_view, 3> kClocks = {"cpu-time", "cpu-clock", "task-clock"};

class Collector : public ScopeVisitor {
 public:
  Collector(const TraceReader& reader, const ScopeWalker& walker, const RunOptions& options, Nanos warm, Run& run)
      : reader_(reader), walker_(walker), options_(options), warm_(warm), run_(run), kernel_(reader) {
    for (const TimeMeasure& measure : kTimeMeasures) {
      const auto names_it = [&](const std::string& typed) { return equal_ignoring_case(typed, measure.name); };
      if (measure.name == kTime || std::ranges::any_of(options.parts, names_it)) time_measures_.push_back(&measure);
    }
  }

  void finished(const Thread& /*thread*/, const Scope& scope) override {
    Entry& entry = entry_of(scope.name);
    // A thread's work for an async span is no scope of its own, but its counters are the span's.
    if (!(scope.is_work() ? is_warm(entry, scope.begin) : add_times(entry, scope)) || !entry.wanted) return;
    for (const CounterGain& gain : scope.gains) {
      const std::string& name = walker_.counters()[gain.counter];
      const bool is_clock = std::ranges::find(kClocks, name) != kClocks.end();
      Measure& measure = measure_of(*entry.subject, name, is_clock ? kNanoseconds : "");
      measure.values.add(static_cast<Number>(gain.amount));
      measure.repeated += static_cast<Number>(gain.repeated);
      has_estimates_ |= gain.how == Counted::by_estimate;
    }
  }

  void unfinished(const Thread& /*thread*/, const Scope& scope, Nanos last_seen) override {
    add_unfinished(scope, last_seen);
  }

  void frame(const Frame& frame) override { loose(frame); }
  void loose(const LooseScope& scope) override {
    if (!scope.finished) return add_unfinished(scope, watched_until(*scope.origin.recording));
    add_times(entry_of(scope.name), scope);
  }

  void other(const Event& event, const ThreadClock* /*clock*/) override {
    if (const Argument* value = event.type == EventType::counter ? event.find(Field::value) : nullptr) {
      Entry& entry = entry_of(event.name);
      entry.subject->is_the_programs = event.thread != nullptr;
      add_value(entry, event.site->unit, event.site->detail == "delta", event, *value);
    }
    if (event.type != EventType::kernel && event.type != EventType::sample) return;
    for (const DerivedValue& derived : kernel_.add(event, reader_.thread_of(event), event.time >= warm_)) {
      const DerivedCounter& counter = *derived.counter;
      const Name name{counter.name, "kernel", NameKind::counter, counter.unit};
      Entry& entry = derived_[name];
      if (!entry.subject) entry = make_entry(name);
      entry.subject->is_the_programs = false;
      add_value(entry, counter.unit, counter.is_amount(), event, derived.value);
    }
  }

  void thread_done(const Thread& /*thread*/, const ThreadClock& clock, bool /*exited*/) override {
    sleeps_ += clock.totals().sleeps;
    ++threads_;
  }

  // Adds the open frames, and all that is only known at the end.
  void finish() {
    if (has_estimates_) run_.notes.emplace_back("Some counts are estimates: their counters took turns on the PMU.");
    const KernelStats kernel = kernel_.finish();
    for (NameId name = 0; name < entries_.size(); ++name) {
      Entry& entry = entries_[name];
      if (!entry.subject) continue;
      const SubjectKey key(reader_.trace().names()[name]);
      if (key.kind == SubjectKind::scope && entry.wanted) add_kernel_totals(entry, kernel.of_scope(name), kernel.whole);
      add_subject(key, reader_.trace().label(name), entry);
    }
    for (auto& [name, entry] : derived_) add_subject(SubjectKey(name), std::string(name.text), entry);
  }

 private:
  struct Entry {
    std::unique_ptr<Subject> subject;
    bool wanted = false;
    std::uint64_t skipped = 0;
    std::vector<Measure*> times = {};  // as time_measures_
    std::unique_ptr<CounterStats> counter = {};
  };

  // A counter's unit is part of its name and may come late, so it is too early to tell whether a counter is wanted.
  Entry make_entry(const Name& name) {
    Entry entry{std::make_unique<Subject>(), name.kind == NameKind::counter || options_.wants(name)};
    entry.subject->is_the_programs = !name.text.starts_with("tacho:");
    if (name.kind == NameKind::counter || !entry.wanted) return entry;
    for (const TimeMeasure* measure : time_measures_)
      entry.times.push_back(&measure_of(*entry.subject, measure->name, kNanoseconds));
    return entry;
  }

  Entry& entry_of(NameId name) {
    if (name >= entries_.size()) entries_.resize(name + std::size_t{1});
    if (!entries_[name].subject) entries_[name] = make_entry(reader_.trace().names()[name]);
    return entries_[name];
  }

  static void add_kernel_totals(Entry& entry, const KernelFigures& figures, const KernelFigures& whole) {
    const auto add = [&](const std::string& measure, const auto& totals, const std::string& key) -> Measure& {
      Measure& added = entry.subject->measures[measure];
      added.total = totals.contains(key) ? static_cast<Number>(totals.at(key)) : 0;
      added.total_of = entry.subject->count + entry.skipped;
      return added;
    };
    for (const auto& [event, count] : whole.samples)
      add(std::string(kSamplesOf) + event, figures.samples, event).is_of_samples = true;
    for (const auto& [counter, total] : whole.derived) add(counter, figures.derived, counter);
  }

  void add_subject(const SubjectKey& key, std::string label, Entry& entry) {
    Subject& subject = *entry.subject;
    subject.label = std::move(label);
    const bool sleeps_often = walker_.known_states().splits() ? 2 * sleeps_ >= subject.count : threads_ > 1;
    subject.often_follows_sleep = key.kind != SubjectKind::counter && sleeps_often;
    if (entry.counter) {
      entry.counter->finish(TimeRange().to);
      Measure& measure = measure_of(subject, kValue, key.variant);
      measure.unit = key.variant;
      if (const std::optional<Argument> mean = entry.counter->mean()) measure.weighted_mean = mean->as_number();
    }
    run_.subjects.emplace(key, std::move(subject));
  }

  Measure& measure_of(Subject& subject, std::string_view name, std::string_view unit) const {
    if (const auto found = subject.measures.find(name); found != subject.measures.end()) return found->second;
    return subject.measures.emplace(name, Measure{std::string(unit), GateDistribution(options_.limits(unit))})
        .first->second;
  }

  [[nodiscard]] bool is_warm(const Entry& entry, Nanos time) const {
    return time >= warm_ && entry.skipped >= options_.warmup.values;
  }

  // False for a value of the warm-up.
  bool counts(Entry& entry, Nanos time) const {
    const bool warm = is_warm(entry, time);
    if (time >= warm_) ++(warm ? entry.subject->count : entry.skipped);
    return warm;
  }

  void add_unfinished(const Scope& scope, Nanos last_seen) {
    if (scope.begin < warm_) return;
    Subject& subject = *entry_of(scope.name).subject;
    // Work stands for its span, whose begin a ring may have overwritten.
    if (!scope.is_work()) ++subject.open;
    subject.longest_open = std::max(subject.longest_open, last_seen - scope.begin);
  }

  void add_value(Entry& entry, const std::string& unit, bool is_amount, const Event& event, const Argument& value) {
    const bool counted = counts(entry, event.time);
    if (!entry.counter) entry.counter = std::make_unique<CounterStats>();
    entry.counter->additive = is_amount;
    entry.counter->add(event, value, counted);
    const Number number = value.as_number();
    if (!counted || std::isnan(number)) return;
    Measure& measure = measure_of(*entry.subject, kValue, unit);
    measure.values.add(number);
    measure.is_whole &= storage_of(value.type) == FieldStorage::integer;
  }

  bool add_times(Entry& entry, const Scope& scope) {
    if (!counts(entry, scope.begin)) return false;
    if (scope.off.unknown != 0 || scope.off.blocked != 0) entry.subject->knows_cpu_waits = false;
    for (std::size_t i = 0; i < entry.times.size(); ++i) {
      const std::optional<Nanos> time = time_measures_[i]->of(scope);
      if (!time) continue;
      entry.times[i]->values.add(static_cast<Number>(*time));
      if (scope.repeated.duration == 0) continue;
      const Scope recursive_calls{.duration = scope.repeated.duration, .off = scope.repeated.off};
      entry.times[i]->repeated += static_cast<Number>(time_measures_[i]->of(recursive_calls).value_or(0));
    }
    return true;
  }

  const TraceReader& reader_;
  const ScopeWalker& walker_;
  const RunOptions& options_;
  Nanos warm_;
  Run& run_;
  KernelGatherer kernel_;
  bool has_estimates_ = false;
  std::uint64_t threads_ = 0;
  std::uint64_t sleeps_ = 0;  // of all threads
  std::vector<const TimeMeasure*> time_measures_;
  std::vector<Entry> entries_;     // by NameId
  std::map<Name, Entry> derived_;  // the counters that are made from kernel events
};

}  // namespace

bool is_time_measure(std::string_view measure) {
  return std::ranges::find(kTimeMeasures, measure, &TimeMeasure::name) != kTimeMeasures.end();
}

void collect_values(Trace& trace, const RunOptions& options, Nanos warm, Run& run) {
  ScopeWalker walker(trace, {{.scope_arguments = false}});
  Collector collector(walker.reader(), walker, options, warm, run);
  walker.walk(collector);
  collector.finish();
}

}  // namespace tacho
