#include "analysis/summary/summary.hpp"

#include <algorithm>
#include <utility>

#include "analysis/summary/run_queue.hpp"

namespace tacho {
namespace {

constexpr std::uint32_t kRoot = CallTree<ScopeStats>::kRoot;

// The scope has no row in a tree, because neither it nor any scope around it matches `--where`.
constexpr std::uint32_t kNoRow = kRoot;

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

// For a counter of the OS. Its amounts, its shares of the CPUs' time and all of PCM's figures are such.
bool is_of_intervals(const Site& site, std::string_view name) {
  return site.detail == "delta" || site.unit == "%" || name.starts_with("pcm");
}

// With more names than this, a second table of them would cost too much memory.
constexpr std::size_t kMostNamesInParallel = 64 << 10;

WalkOptions walk_options(const Trace& trace, const SummaryOptions& options) {
  const bool needs_arguments =
      !options.selection.empty() || !std::ranges::all_of(options.measures.names, is_time_measure);
  WalkOptions walk{
      {.scope_arguments = needs_arguments, .group = options.group}, options.range, !options.durations_only};
  // A scope that begins in the range may end at any time after it.
  // The gates must also know the names that occur only before it.
  walk.read.all_allocations = !options.durations_only;
  const Nanos from = options.range[options.group.value_or(0)].from;
  const bool reads_one_group = options.group || trace.groups().size() == 1;
  if (from != TimeRange().from && reads_one_group && !options.scope_by_scope && !options.measures.for_gates)
    walk.read.ranges = {{from, kNever}};
  return walk;
}

// Where an open scope is in a tree of selected scopes.
struct TreePlace {
  std::optional<NameId> selected_as;
  std::uint32_t row = kNoRow;
};

class Summariser final : public ScopeVisitor {
 public:
  Summariser(Trace& trace, const SummaryOptions& options)
      : trace_(trace),
        options_(options),
        detailed_(options.tree || options.by_thread),
        walker_(trace, walk_options(trace, options)) {
    if (options.plots) summary_.plots.emplace();
    if (!options.selection.empty()) selector_.emplace(trace, options.selection);
  }

  Summary summarise() {
    if (selector_ && options_.tree) selector_->find_late_arguments(walk_options(trace_, options_));
    walker_.walk(*this);
    runs_.finish();
    for (ScopeTable& part : parts_) summary_.scopes.merge(std::move(part));
    summary_.kernel = kernel_.finish();
    summary_.tracks = tracks_.finish();
    if (selector_) {
      summary_.groups = selector_->take_groups();
      // The kernel's figures go by the scopes' names alone, so they would be wrong for a selection.
      summary_.kernel.scopes.clear();
    }
    finish_counters();
    summary_.pools = pools_.finish();
    std::ranges::sort(summary_.threads, {}, &ThreadRow::serial);
    if (folded_.folded > 0) summary_.threads.push_back(std::move(folded_));
    summary_.scope_counters = ScopeCounters(trace_, walker_.counters());
    summary_.measures = measures_.finish();
    summary_.known = walker_.known_states();
    return std::move(summary_);
  }

  void begin_group(std::size_t group) override { range_ = options_.range[group]; }

  void end_group() override {
    for (auto& [name, stats] : counters_) stats.finish(range_.to);
    pools_.end_group(walker_.reader());
    tracks_.end_group();
    flows_.clear();
    skipped_.clear();
  }

  // No run lies on both sides of an edge of the range.
  Nanos takes_runs_until(Nanos now) override {
    if (options_.scope_by_scope || options_.skipped_values > 0) return 0;
    if (selector_ && (detailed_ || !options_.measures.names.empty() || walker_.reader().may_recurse())) return 0;
    return now < range_.from ? range_.from : now < range_.to ? range_.to : kNever;
  }

  void run(const Thread& thread, const PlainRun& run) override {
    if (!range_.holds(run.scopes.end) || !wanted(thread)) return;
    if (options_.listener != nullptr) options_.listener->run(thread, run);
    if (selector_) return add_selected(thread, run);
    live_[thread].scope_count += run.nodes().size();
    if (detailed_) add_to_detail(thread, run);
    measures_.add(run);
    if (run.nodes().size() >= RunQueue::kShortestRun && trace_.names().size() <= kMostNamesInParallel) {
      runs_.push(thread, run);
    } else {
      summary_.scopes.add(**run.chunk, run.nodes(), run.may_recurse, run.is_unknown);
    }
  }

  // A scope's tag is its row in the tree. With a selection it is its slot, by which `tree_places_` has that row.
  std::uint32_t begin(const Event& event, std::uint32_t parent) override {
    if (!selector_) return tree_row(*event.thread, parent, event.name);
    if (event.slot >= tree_places_.size()) tree_places_.resize(event.slot + std::size_t{1});
    tree_places_[event.slot].selected_as = selector_->begin(event, parent);
    place_in_tree(*event.thread, event.slot, parent, event.name);
    return event.slot;
  }

  std::uint32_t carried(const Thread& thread, const Scope& scope, std::uint32_t parent) override {
    if (!selector_) return tree_row(thread, parent, scope.name);
    selector_->move_under(scope.tag, parent);
    place_in_tree(thread, scope.tag, parent, scope.name);
    return scope.tag;
  }

  void finished(const Thread& thread, const Scope& original) override {
    if (options_.listener != nullptr) options_.listener->finished(thread, original);
    const bool in_range = range_.holds(original.begin) && wanted(thread);
    const Scope* scope = selector_ ? selector_->end(*thread.recording, original, true, in_range) : &original;
    if (!in_range) return;
    if (ScopeStats* row = detailed_ ? detail_row(thread, original, scope) : nullptr)
      options_.tree ? row->add(original, ScopeStats::Layout::tree) : row->add(*scope);
    if (scope == nullptr || is_skipped(scope->name, !scope->is_work())) return;
    ++live_[thread].scope_count;
    add(summary_.scopes[scope->name], *scope);
  }

  void unfinished(const Thread& thread, const Scope& original, Nanos last_seen) override {
    if (options_.listener != nullptr) options_.listener->unfinished(thread, original, last_seen);
    const bool in_range = range_.holds(original.begin) && wanted(thread);
    const Scope* scope = selector_ ? selector_->end(*thread.recording, original, false, in_range) : &original;
    if (!in_range) return;
    if (scope != nullptr) add_unfinished(*scope, last_seen);
    if (ScopeStats* row = detailed_ ? detail_row(thread, original, scope) : nullptr)
      row->add_unfinished(last_seen - original.begin);
  }

  void loose(const LooseScope& scope) override {
    if (options_.listener != nullptr) options_.listener->loose(scope);
    if (const std::optional<NameId> row = row_of(scope))
      *row == scope.name ? add_span(scope) : add_span(renamed(scope, *row));
  }

  void frame(const Frame& frame) override {
    if (options_.listener != nullptr) options_.listener->frame(frame);
    const std::optional<NameId> row = row_of(frame);
    if (!row) return;
    add_frame(renamed(frame, *row));
    if (frame.finished && !options_.measures.for_gates) tracks_.add(frame, *row);
  }

  void other(const Event& event, const ThreadClock* /*clock*/) override {
    if (event.id || event.site->form == EventForm::free_all) return add_linked(event);
    if (KernelGatherer::needs(event)) add_kernel(event);
    if (TrackGatherer::needs(event) && !options_.measures.for_gates) tracks_.add(event);
    const Argument* value =
        event.type == EventType::counter && !options_.durations_only ? event.find(Field::value) : nullptr;
    if (value != nullptr && event.time < range_.to)
      add_value(event.name, event.site->detail == "delta", event, *value, counts(event));
    if (!counts(event)) return;
    if (event.type == EventType::frame && event.site->form != EventForm::frame_end && event.thread != nullptr) {
      if (const std::optional<NameId> row =
              selector_ ? selector_->row_of(*event.recording, event.name, event.args) : event.name)
        summary_.frames[*row].add_unfinished(0);
    }
    if (event.type == EventType::instant) ++summary_.instants[event.name];
    if (event.type == EventType::thread_times && event.thread != nullptr) {
      ThreadRow& row = live_[*event.thread];
      row.has_os_totals = true;
      row.os_running = OffCpu::add_capped(row.os_running, event.amount(Field::running_ns));
      row.os_waiting = OffCpu::add_capped(row.os_waiting, event.amount(Field::waiting_ns));
    }
  }

  void stalled(const Stall& stall) override {
    if (range_.holds(stall.from) && wanted(stall.thread)) summary_.stalls.add(stall);
  }

  void thread_done(const Thread& thread, const ThreadClock& clock, bool exited) override {
    ThreadRow row = std::move(live_[thread]);
    live_.erase(thread);
    kernel_.thread_done(thread);
    locks_.thread_done(thread);
    row.time = clock.totals();
    const bool ranged = range_ != TimeRange();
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
    summary_.threads.push_back(std::move(row));
  }

 private:
  [[nodiscard]] bool wanted(std::uint64_t serial) const {
    return !options_.threads || options_.threads->contains(serial);
  }
  [[nodiscard]] bool wanted(const Thread& thread) const { return wanted(thread.serial); }
  [[nodiscard]] bool counts(const Event& event) const {
    return range_.holds(event.time) && (event.thread == nullptr || wanted(*event.thread));
  }

  // Nothing if it is not counted.
  std::optional<NameId> row_of(const LooseScope& scope) {
    if (!range_.holds(scope.begin) || !wanted(scope.origin.serial)) return std::nullopt;
    return selector_ ? selector_->row_of(*scope.origin.recording, scope.name, scope.args) : scope.name;
  }

  static LooseScope renamed(LooseScope scope, NameId name) {
    scope.name = name;
    return scope;
  }

  void add_span(const LooseScope& scope) {
    if (!scope.finished) return add_unfinished(scope, watched_until(*scope.origin.recording));
    if (is_skipped(scope.name)) return;
    ScopeStats& stats = summary_.scopes[scope.name];
    ++stats.change_details().spans;
    add(stats, scope);
    plot(&Plots::spans, scope.name, scope.begin, scope.duration);
  }

  // Each mark has been counted as an open frame, in other().
  void add_frame(const LooseScope& frame) {
    ScopeStats& stats = summary_.frames[frame.name];
    --stats.change_details().open;
    if (!frame.finished) {
      const Nanos lasted = watched_until(*frame.origin.recording) - frame.begin;
      plot(&Plots::frames, frame.name, frame.begin, lasted);
      return stats.add_unfinished(lasted);
    }
    if (is_skipped(frame.name)) return;
    add(stats, frame);
    plot(&Plots::frames, frame.name, frame.begin, frame.duration);
  }

  // Whether the row's next value belongs to the warm-up. Work for a span is not one of the span's values.
  bool is_skipped(NameId row, bool is_value = true) {
    if (options_.skipped_values == 0) return false;
    if (row >= skipped_.size()) skipped_.resize(row + std::size_t{1});
    if (skipped_[row] == options_.skipped_values) return false;
    skipped_[row] += is_value ? 1 : 0;
    return true;
  }

  void add(ScopeStats& stats, const Scope& scope) {
    measures_.add(scope.name, scope);
    if (scope.is_work()) return stats.add_work(scope);
    if (!options_.without_preemption) return stats.add(scope);
    stats.add_times(scope.begin, scope.duration - scope.off.preempted);
  }

  // Unfinished work is not counted, but shows how long its span had lasted, whose begin a ring may have overwritten.
  void add_unfinished(const Scope& scope, Nanos last_seen) {
    ScopeStats& stats = summary_.scopes[scope.name];
    stats.add_unfinished(last_seen - scope.begin);
    if (scope.is_work()) --stats.change_details().open;
  }

  void plot(auto Plots::*kind, auto key, Nanos time, auto value) {
    if (summary_.plots) (*summary_.plots.*kind).add(key, time, static_cast<double>(value));
  }

  void add_value(NameId name, bool additive, const Event& event, const Argument& value, bool in_range) {
    CounterStats& stats = counters_[name];
    const bool counted = in_range && !is_skipped(name);
    if (summary_.plots && counted && stats.count == 0 && plotted_counters_++ < kMostPlots) stats.plot.emplace();
    stats.additive = additive;
    stats.is_the_programs = event.type == EventType::counter && event.thread != nullptr;
    stats.is_of_intervals =
        event.type == EventType::counter && event.thread == nullptr && is_of_intervals(*event.site, trace_.name(name));
    stats.add(event, value, counted);
    if (counted && options_.measures.for_gates) measures_.add_counter_value(name, event.time, value.as_number());
  }

  void finish_counters() {
    for (auto& [name, stats] : counters_) {
      if (stats.count > 0)
        summary_.counters.push_back({name, trace_.names()[name], trace_.label(name), std::move(stats)});
    }
    std::ranges::stable_sort(summary_.counters, {}, &CounterRow::label);
  }

  void add_linked(const Event& event) {
    // The gates judge no pools, flows or locks.
    if (options_.measures.for_gates || options_.durations_only) return;
    if (event.type == EventType::alloc || event.type == EventType::free) {
      if (event.time >= range_.to) return;
      const std::uint64_t live = pools_.add(event, counts(event));
      if (counts(event)) plot(&Plots::pools, event.name, event.time, live);
    } else if (event.type == EventType::flow_begin && counts(event)) {
      summary_.flows[event.name].add_unfinished(0);
      flows_[LinkKey(event)] = event.time;
    } else if (event.type == EventType::flow_end) {
      const std::optional<Nanos> begun = extract(flows_, LinkKey(event));
      if (!begun) return;
      ScopeStats& stats = summary_.flows[event.name];
      --stats.change_details().open;
      stats.add_times(*begun, event.time - *begun);
    } else if (Locks::follows(event)) {
      const Locks::Outcome outcome = locks_.add(event);
      if (counts(event)) summary_.locks[event.name].add(event, outcome);
    }
  }

  void add_kernel(const Event& event) {
    const Thread* thread = walker_.reader().thread_of(event);
    const bool counted = range_.holds(event.time) && (thread == nullptr ? !options_.threads : wanted(*thread));
    for (const DerivedValue& derived : kernel_.add(event, thread, counted)) {
      const DerivedCounter& counter = *derived.counter;
      const NameId name =
          trace_.vocabulary().names().id_of({counter.name, "kernel", NameKind::counter, counter.unit}, true);
      add_value(name, counter.is_amount(), event, derived.value, true);
    }
  }

  CallTree<ScopeStats>& detail(const Thread& thread) {
    return options_.by_thread ? live_[thread].scopes : summary_.tree;
  }

  std::uint32_t tree_row(const Thread& thread, std::uint32_t parent, NameId name) {
    return options_.tree && wanted(thread) ? detail(thread).child(parent, name) : 0;
  }

  // A scope that matches `--where` is a root of the tree, unless it is inside another, and has all its inner scopes.
  void place_in_tree(const Thread& thread, std::uint32_t slot, std::uint32_t parent_slot, NameId name) {
    TreePlace& place = tree_places_[slot];
    const std::uint32_t parent = parent_slot == kNoParent ? kNoRow : tree_places_[parent_slot].row;
    place.row =
        parent == kNoRow && !place.selected_as ? kNoRow : tree_row(thread, parent, place.selected_as.value_or(name));
  }

  // The row of the tree or of the thread's table. `selected` is null for a scope that `--where` rejects.
  ScopeStats* detail_row(const Thread& thread, const Scope& scope, const Scope* selected) {
    CallTree<ScopeStats>& rows = detail(thread);
    if (!options_.tree) return selected != nullptr ? &rows[rows.child(kRoot, selected->name)] : nullptr;
    const std::uint32_t row = selector_ ? tree_places_[scope.tag].row : scope.tag;
    return row != kNoRow ? &rows[row] : nullptr;
  }

  void add_selected(const Thread& thread, const PlainRun& run) {
    std::uint64_t& count = live_[thread].scope_count;
    for (const Node& node : run.nodes()) {
      const std::optional<NameId> row = selector_->row_of(*thread.recording, run, node);
      if (!row) continue;
      ++count;
      summary_.scopes[*row].add_plain(node);
      if (run.is_unknown) summary_.scopes[*row].correct_plain(node, false);
    }
  }

  void add_to_detail(const Thread& thread, const PlainRun& run) {
    CallTree<ScopeStats>& rows = detail(thread);
    path_.assign(1, {run.scopes.after, run.parent});
    for (const Node& node : run.nodes()) {
      while (path_.back().first <= &node) path_.pop_back();
      const NameId name = run.meaning_of(node).name;
      const std::uint32_t row = rows.child(options_.tree ? path_.back().second : kRoot, name);
      if (node.size > 1) path_.emplace_back(&node + node.size, row);
      const bool repeats = !options_.tree && run.may_recurse && recursion_.is_repeat(node, name);
      rows[row].add_plain(node);
      if (repeats || run.is_unknown) rows[row].correct_plain(node, repeats);
    }
  }

  Trace& trace_;
  const SummaryOptions& options_;
  TimeRange range_;  // in the present group
  bool detailed_;
  ScopeWalker walker_;
  Summary summary_;
  std::vector<ScopeTable> parts_ = std::vector<ScopeTable>(trace_.pool().size());
  RunQueue runs_{trace_, [this](std::size_t part, const KeptRun& run) {
                   parts_[part].add(*run.chunk, run.nodes, run.may_recurse, run.is_unknown);
                 }};
  std::vector<std::pair<const Node*, std::uint32_t>>
      path_;  // the node after each scope around the present one, and its row
  RunRecursion recursion_;
  KernelGatherer kernel_{walker_.reader()};
  TrackGatherer tracks_{trace_, options_.range};
  Locks locks_{walker_.reader()};
  Pools pools_;
  ByLink<Nanos> flows_;
  std::map<NameId, CounterStats> counters_;
  MeasureGatherer measures_{options_.measures, walker_.counters()};
  std::vector<std::uint64_t> skipped_;  // by row
  std::optional<ScopeSelector> selector_;
  std::vector<TreePlace> tree_places_;  // by slot
  ByThread<ThreadRow> live_;
  std::size_t plotted_counters_ = 0;
  std::size_t finished_rows_ = 0;
  ThreadRow folded_;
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

void LockStats::add(const Event& event, const Locks::Outcome& outcome) {
  if (event.type == EventType::lock_acquired && !event.restored) ++acquired;
  if (event.type == EventType::lock_gave_up) ++gave_up;
  if (outcome.held) holds.add_times(event.time - *outcome.held, *outcome.held);
  if (!outcome.wait) return;
  const Nanos waited = outcome.wait->to - outcome.wait->from;
  waits.add_times(outcome.wait->from, waited);
  if (!outcome.wait->behind) return;
  Nanos& behind = waited_behind[outcome.wait->behind->scope];
  behind = OffCpu::add_capped(behind, waited);
}

std::unordered_set<std::uint64_t> find_threads(Trace& trace, const std::string& tid_or_name) {
  TraceReader reader(trace, {.scope_arguments = false});
  std::unordered_set<std::uint64_t> serials;
  ByThread<std::optional<std::uint64_t>> seen;  // its serial
  while (const Event* event = reader.next_of_any_group()) {
    const Thread* thread = event->thread;
    if (thread == nullptr) continue;
    if ((std::exchange(seen[*thread], thread->serial) != thread->serial || event->type == EventType::thread_name) &&
        (thread->name == tid_or_name || std::to_string(thread->tid) == tid_or_name)) {
      serials.insert(thread->serial);
    }
    if (is_program_event(event->type)) reader.next_run();
  }
  return serials;
}

Summary summarise(Trace& trace, const SummaryOptions& options) { return Summariser(trace, options).summarise(); }

}  // namespace tacho
