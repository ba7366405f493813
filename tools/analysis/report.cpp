#include "tools/analysis/report.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "platform/compiler.hpp"
#include "tools/analysis/frames.hpp"

namespace tacho {
namespace {

constexpr std::uint32_t kRoot = CallTree<ScopeStats>::kRoot;
constexpr std::uint32_t kNoRow = UINT32_MAX;

void add_value(CounterStats& stats, const Argument& field) {
  Argument value;
  value.type = field.type;
  value.bits = field.bits;
  ++stats.count;
  stats.last = value;
  const long double number = number_of(value);
  if (std::isnan(number)) return;
  ++stats.numbers;
  stats.sum += number;
  if (!stats.least || number < number_of(*stats.least)) stats.least = value;
  if (!stats.greatest || number > number_of(*stats.greatest)) stats.greatest = value;
}

void fold(ThreadRow& sum, const ThreadRow& row) {
  ++sum.folded;
  sum.scope_count += row.scope_count;
  sum.time.time = OffCpu::add_capped(sum.time.time, row.time.time);
  sum.time.off += row.time.off;
  sum.time.preemptions += row.time.preemptions;
  sum.time.sleeps += row.time.sleeps;
  sum.has_os_totals |= row.has_os_totals;
  sum.os_running = OffCpu::add_capped(sum.os_running, row.os_running);
  sum.os_waiting = OffCpu::add_capped(sum.os_waiting, row.os_waiting);
  sum.scopes.merge(row.scopes);
}

class Gatherer : public ScopeVisitor {
 public:
  static constexpr bool kWantsOnlyTimes = true;

  Gatherer(const TraceReader& reader, const ReportOptions& options)
      : reader_(reader),
        options_(options),
        detailed_(options.tree || options.by_thread),
        kernel_(reader),
        locks_(reader) {
    if (options.plots) report_.plots.emplace();
  }

  std::uint32_t begin(const Event& event, std::uint32_t parent) {
    if (!detailed_ || !wanted(*event.thread)) return 0;
    return detail(*event.thread).child(options_.tree ? parent : kRoot, event.name);
  }

  void finished(const Thread& thread, const Scope& scope) {
    if (!options_.range.holds(scope.begin) || !wanted(thread)) return;
    ++live_[thread].scope_count;
    scope.is_work() ? flat(scope.name).add_work(scope) : flat(scope.name).add(scope);
    if (detailed_) detail(thread)[scope.tag].add(scope);
  }

  std::uint32_t carried(const Thread& thread, const Scope& scope, std::uint32_t parent) {
    return detailed_ && wanted(thread) ? detail(thread).child(options_.tree ? parent : kRoot, scope.name) : 0;
  }

  void loose(const LooseScope& scope) {
    if (scope.is_work() || !options_.range.holds(scope.begin) || !wanted(scope.origin.serial)) return;
    scope.finished ? flat(scope.name).add_span(scope) : static_cast<void>(++flat(scope.name).open);
    if (scope.finished && scope.site->type != EventType::begin)
      plot(&Plots::spans, scope.name, scope.begin, scope.duration);
  }

  [[nodiscard]] bool takes_plain(const Thread& thread, Nanos from, Nanos to) const {
    return !detailed_ && wanted(thread) && options_.range.holds(from) && options_.range.holds(to);
  }

  // The figures of thousands of names do not fit the cache. In loops of their own, the misses overlap.
  void finished_plain(const Thread& thread, std::span<const PlainScope> scopes, bool unknown) {
    live_[thread].scope_count += scopes.size();
    for (const PlainScope& scope : scopes) {
      const ScopeStats& stats = flat(scope.name);
      TACHO_PREFETCH_TO_WRITE(&stats.count);
      TACHO_PREFETCH_TO_WRITE(&stats.durations);
      TACHO_PREFETCH_TO_WRITE(&stats.off);
    }
    const auto row = [this](const PlainScope& scope) -> ScopeStats& {
      return report_.scopes[row_of_name_[scope.name]];
    };
    for (const PlainScope& scope : scopes) row(scope).durations.prefetch(scope.duration);
    for (const PlainScope& scope : scopes) row(scope).add_times(scope.duration, scope.self);
    if (!unknown) return;
    for (const PlainScope& scope : scopes) row(scope).off += {.unknown = scope.duration};
  }

  void unfinished(const Thread& thread, const Scope& scope) {
    if (!options_.range.holds(scope.begin) || !wanted(thread)) return;
    if (!scope.is_work()) ++flat(scope.name).open;
    if (detailed_) ++detail(thread)[scope.tag].open;
  }

  void other(const Event& event, const ThreadClock* clock) {
    const std::optional<LooseScope> frame = frames_.add(event, clock);
    if (event.type == EventType::frame && clock != nullptr) return add_frame(event, frame);
    if (event.id) return add_linked(event);
    if (KernelGatherer::needs(event)) add_kernel(event);
    if (!counts(event)) return;
    if (const Argument* value = event.type == EventType::counter ? event.find("value") : nullptr) {
      CounterStats*& stats = counter_of_name_[event.name];
      if (stats == nullptr || stats->unit.empty() != event.site->unit.empty())
        stats = &counter(reader_.name(event.name), event.site->unit, event.site->detail == "delta");
      add_counter_value(*stats, event.time, *value);
    }
    if (event.type == EventType::instant) ++report_.instants[event.name];
    if (event.type == EventType::thread_times && event.thread != nullptr) {
      ThreadRow& row = live_[*event.thread];
      row.has_os_totals = true;
      row.os_running = OffCpu::add_capped(row.os_running, field_of(event, "running_ns"));
      row.os_waiting = OffCpu::add_capped(row.os_waiting, field_of(event, "waiting_ns"));
    }
  }

  void thread_done(const Thread& thread, const ThreadClock& clock, bool exited) {
    ThreadRow row = std::move(live_[thread]);
    live_.erase(thread);
    frames_.thread_done(thread, exited);
    kernel_.thread_done(thread);
    locks_.thread_done(thread);
    row.time = clock.totals();
    const bool ranged = options_.range.from != TimeRange().from || options_.range.to != TimeRange().to;
    const bool outside_range = ranged && row.time.time == 0 && row.scope_count == 0 && !row.has_os_totals;
    if (!wanted(thread) || outside_range) return;
    // The main thread ends last, and is the one that a user looks for first.
    if (exited && thread.tid != thread.recording->pid && finished_rows_++ >= options_.finished_threads) {
      return fold(folded_, row);
    }
    row.pid = thread.recording->pid;
    row.tid = thread.tid;
    row.serial = thread.serial;
    row.name = thread.name;
    report_.threads.push_back(std::move(row));
  }

  Report finish() {
    report_.kernel = kernel_.finish();
    report_.pools = pools_.finish(reader_);
    std::sort(report_.threads.begin(), report_.threads.end(),
              [](const ThreadRow& a, const ThreadRow& b) { return a.serial < b.serial; });
    if (folded_.folded > 0) report_.threads.push_back(std::move(folded_));
    return std::move(report_);
  }

 private:
  [[nodiscard]] bool wanted(std::uint64_t serial) const {
    return !options_.threads || options_.threads->contains(serial);
  }
  [[nodiscard]] bool wanted(const Thread& thread) const { return wanted(thread.serial); }
  [[nodiscard]] bool counts(const Event& event) const {
    return options_.range.holds(event.time) && (event.thread == nullptr || wanted(*event.thread));
  }

  CounterStats& counter(std::string_view name, const std::string& unit, bool additive) {
    auto found = report_.counters.find(name);
    if (found == report_.counters.end()) found = report_.counters.emplace(name, CounterStats()).first;
    if (found->second.unit.empty()) found->second.unit = unit;
    found->second.additive = additive;
    return found->second;
  }

  void plot(auto Plots::*kind, auto key, Nanos time, auto value) {
    if (report_.plots) (*report_.plots.*kind).add(key, time, static_cast<double>(value));
  }

  void add_counter_value(CounterStats& stats, Nanos time, const Argument& value) {
    add_value(stats, value);
    plot(&Plots::counters, &stats, time, number_of(value));
  }

  void add_linked(const Event& event) {
    if (event.type == EventType::alloc || event.type == EventType::free) {
      if (event.time >= options_.range.to) return;
      const std::uint64_t live = pools_.add(event, counts(event));
      if (counts(event)) plot(&Plots::pools, event.name, event.time, live);
    } else if (event.type == EventType::flow_begin && counts(event)) {
      ++report_.flows[event.name].open;
      flows_[LinkKey(event)] = event.time;
    } else if (event.type == EventType::flow_end) {
      const auto begun = flows_.extract(LinkKey(event));
      if (!begun) return;
      --report_.flows[event.name].open;
      report_.flows[event.name].add_times(event.time - begun.mapped(), 0);
    } else if (Locks::follows(event)) {
      const Locks::Outcome outcome = locks_.add(event);
      if (counts(event)) report_.locks[event.name].add(event, outcome);
    }
  }

  void add_kernel(const Event& event) {
    const Thread* thread = thread_of(reader_, event);
    const bool counted = options_.range.holds(event.time) && (thread == nullptr ? !options_.threads : wanted(*thread));
    for (const DerivedValue& derived : kernel_.add(event, thread, counted)) {
      add_counter_value(counter(derived.counter->name, derived.counter->unit, derived.counter->is_amount()), event.time,
                        derived.value);
    }
  }

  CallTree<ScopeStats>& detail(const Thread& thread) {
    return options_.by_thread ? live_[thread].scopes : report_.tree;
  }

  ScopeStats& flat(NameId name) {
    if (name >= row_of_name_.size() || row_of_name_[name] == kNoRow) [[unlikely]] {
      add_row(name);
    }
    return report_.scopes[row_of_name_[name]];
  }

  TACHO_NEVER_INLINE void add_row(NameId name) {
    if (name >= row_of_name_.size()) row_of_name_.resize(name + std::size_t{1}, kNoRow);
    row_of_name_[name] = report_.scopes.child(kRoot, name);
  }

  // Each mark opens a frame, and the next one finishes it.
  void add_frame(const Event& event, const std::optional<LooseScope>& frame) {
    if (counts(event)) ++report_.frames[report_.frames.child(kRoot, event.name)].open;
    if (!frame || !options_.range.holds(frame->begin) || !wanted(frame->origin.serial)) return;
    ScopeStats& stats = report_.frames[report_.frames.child(kRoot, event.name)];
    --stats.open;
    stats.add(*frame);
    plot(&Plots::frames, event.name, frame->begin, frame->duration);
  }

  const TraceReader& reader_;
  const ReportOptions& options_;
  bool detailed_;
  KernelGatherer kernel_;
  Locks locks_;
  Pools pools_;
  ByLink<Nanos> flows_;
  Report report_;
  std::vector<std::uint32_t> row_of_name_;
  std::map<NameId, CounterStats*> counter_of_name_;
  ByThread<ThreadRow> live_;
  std::size_t finished_rows_ = 0;
  ThreadRow folded_;
  Frames frames_;
};

}  // namespace

TimeParts ThreadRow::parts(bool has_switches) const {
  const TimeParts parts = parts_of(time.time, time.off, has_switches);
  if (parts.running || !has_os_totals) return parts;
  return {os_running, os_waiting, {}, std::max<Nanos>(time.time - os_running - os_waiting, 0)};
}

std::optional<double> CounterStats::mean() const {
  if (numbers == 0) return std::nullopt;
  return static_cast<double>(sum / static_cast<long double>(numbers));
}

std::unordered_set<std::uint64_t> find_threads(TraceReader& reader, const std::string& tid_or_name) {
  std::unordered_set<std::uint64_t> serials;
  ByThread<bool> seen;
  while (const Event* event = reader.next()) {
    const Thread* thread = event->thread;
    if (thread == nullptr) continue;
    if ((!std::exchange(seen[*thread], true) || event->type == EventType::thread_name) &&
        (thread->name == tid_or_name || std::to_string(thread->tid) == tid_or_name)) {
      serials.insert(thread->serial);
    }
    if (event->type == EventType::thread_exit) seen.erase(*thread);
  }
  return serials;
}

Report make_report(TraceReader& reader, const ReportOptions& options) {
  ScopeWalker walker(options.range);
  Gatherer gatherer(reader, options);
  walker.walk(reader, gatherer);
  Report report = gatherer.finish();
  report.scope_counters = ScopeCounters(reader, walker.counters());
  report.has_switches = walker.has_switches();
  return report;
}

}  // namespace tacho
