#include "analysis/summary/summary.hpp"

#include <algorithm>
#include <utility>

#include "platform/compiler.hpp"
#include "analysis/model/frames.hpp"

namespace tacho {
namespace {

constexpr std::uint32_t kRoot = CallTree<ScopeStats>::kRoot;
constexpr std::uint32_t kNoRow = UINT32_MAX;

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
  static constexpr bool kWantsStalls = true;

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
    scope.is_work() ? flat(scope.name).add_work(scope) : add(flat(scope.name), scope);
    if (detailed_)
      detail(thread)[scope.tag].add(scope, options_.tree ? ScopeStats::Layout::tree : ScopeStats::Layout::flat);
  }

  std::uint32_t carried(const Thread& thread, const Scope& scope, std::uint32_t parent) {
    return detailed_ && wanted(thread) ? detail(thread).child(options_.tree ? parent : kRoot, scope.name) : 0;
  }

  void loose(const LooseScope& scope) {
    if (scope.is_work() || !options_.range.holds(scope.begin) || !wanted(scope.origin.serial)) return;
    ScopeStats& stats = flat(scope.name);
    ++(scope.finished ? stats.spans : stats.open);
    if (scope.finished) add(stats, scope);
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
    for (const PlainScope& scope : scopes) row(scope).add_times(scope.duration, scope.self, scope.repeated);
    if (!unknown) return;
    for (const PlainScope& scope : scopes) row(scope).off += {.unknown = scope.duration - scope.repeated};
  }

  void unfinished(const Thread& thread, const Scope& scope) {
    if (!options_.range.holds(scope.begin) || !wanted(thread)) return;
    if (!scope.is_work()) ++flat(scope.name).open;
    if (detailed_) ++detail(thread)[scope.tag].open;
  }

  void other(const Event& event, const ThreadClock* clock) {
    const std::optional<Frame> frame = frames_.add(event, clock);
    if (event.type == EventType::frame && clock != nullptr) return add_frame(event, frame);
    if (event.id) return add_linked(event);
    if (KernelGatherer::needs(event)) add_kernel(event);
    const Argument* value = event.type == EventType::counter ? event.find("value") : nullptr;
    if (value != nullptr && event.time < options_.range.to)
      add_value(counters_[event.name], event.site->detail == "delta", event, *value, counts(event));
    if (!counts(event)) return;
    if (event.type == EventType::instant) ++report_.instants[event.name];
    if (event.type == EventType::thread_times && event.thread != nullptr) {
      ThreadRow& row = live_[*event.thread];
      row.has_os_totals = true;
      row.os_running = OffCpu::add_capped(row.os_running, field_of(event, "running_ns"));
      row.os_waiting = OffCpu::add_capped(row.os_waiting, field_of(event, "waiting_ns"));
    }
  }

  void stalled(const Stall& stall) {
    if (options_.range.holds(stall.from) && wanted(stall.thread)) report_.stalls.add(stall);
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
    finish_counters();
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

  void add(ScopeStats& stats, const Scope& scope) const {
    if (!options_.without_preemption) return stats.add(scope);
    stats.add_times(scope.duration - scope.off.preempted, 0);
  }

  void plot(auto Plots::*kind, auto key, Nanos time, auto value) {
    if (report_.plots) (*report_.plots.*kind).add(key, time, static_cast<double>(value));
  }

  void add_value(CounterStats& stats, bool additive, const Event& event, const Argument& value, bool counted) {
    if (report_.plots && counted && stats.count == 0 && plotted_counters_++ < kMostPlots) stats.plot.emplace();
    stats.additive = additive;
    stats.add(event, value, counted);
  }

  void finish_counters() {
    const auto add_row = [&](const Name& name, std::string label, CounterStats& stats) {
      stats.finish(options_.range.to);
      if (stats.count > 0) report_.counters.push_back({name, std::move(label), std::move(stats)});
    };
    for (auto& [name, stats] : counters_) add_row(reader_.full_name(name), reader_.label(name), stats);
    for (auto& [name, stats] : derived_counters_) add_row(name, std::string(name.text), stats);
    std::ranges::stable_sort(report_.counters, {}, &CounterRow::label);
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
      const DerivedCounter& counter = *derived.counter;
      add_value(derived_counters_[{counter.name, "kernel", NameKind::counter, counter.unit}], counter.is_amount(),
                event, derived.value, true);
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
  void add_frame(const Event& event, const std::optional<Frame>& frame) {
    if (counts(event)) ++report_.frames[report_.frames.child(kRoot, event.name)].open;
    if (!frame || !options_.range.holds(frame->begin) || !wanted(frame->origin.serial)) return;
    ScopeStats& stats = report_.frames[report_.frames.child(kRoot, event.name)];
    --stats.open;
    add(stats, *frame);
    report_.has_moving_frames |= frame->handover.has_value();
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
  std::map<NameId, CounterStats> counters_;
  std::map<Name, CounterStats> derived_counters_;
  ByThread<ThreadRow> live_;
  std::size_t plotted_counters_ = 0;
  std::size_t finished_rows_ = 0;
  ThreadRow folded_;
  Frames frames_;
};

}  // namespace

TimeParts ThreadRow::parts(KnownStates known) const {
  TimeParts parts = parts_of(time.time, time.off, known);
  if ((parts.running && known.switches) || !has_os_totals) return parts;
  // The OS's totals also take in the time before the thread's first event and after its last.
  parts.running = os_running;
  parts.preempted = os_waiting;
  parts.unknown = std::max<Nanos>(time.time - os_running - os_waiting - parts.blocked.value_or(0), 0);
  parts.off_cpu = std::min(parts.off_cpu, parts.unknown);
  return parts;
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
  report.known = walker.known_states();
  return report;
}

}  // namespace tacho
