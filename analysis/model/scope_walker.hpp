// Turns a trace's events into scopes whose time is accounted for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/read/trace_reader.hpp"
#include "analysis/model/async_spans.hpp"
#include "analysis/model/by_thread.hpp"
#include "analysis/model/open_names.hpp"
#include "tools/analysis/parked.hpp"
#include "analysis/model/scope.hpp"
#include "analysis/model/stalls.hpp"

namespace tacho {

// A finished scope that was running throughout, or of which nothing is known.
struct PlainScope {
  Nanos duration;
  Nanos self;
  Nanos repeated;  // as in Scope
  NameId name;
};

// What a trace has to divide its threads' time by.
struct KnownStates {
  bool switches = false;
  bool readings = false;  // of THREAD_TIMES
  bool page_faults = false;

  [[nodiscard]] bool any() const { return switches || readings; }
  // Whether being preempted is told from being blocked.
  [[nodiscard]] bool splits() const { return switches || page_faults; }
};

// A visitor hides those of these that it needs. They are not virtual, since there may be billions of calls.
struct ScopeVisitor {
  static constexpr std::uint32_t kNoParent = UINT32_MAX;

  // A visitor that needs neither scopes' arguments nor the order between threads' scopes says so, and is served faster.
  // Where takes_plain() agrees, it then gets most scopes through finished_plain(), and hears nothing else of them.
  static constexpr bool kWantsOnlyTimes = false;

  // Returns a tag of its choice, which comes back with the scope and as its children's `parent`.
  static std::uint32_t begin(const Event& /*event*/, std::uint32_t /*parent*/) { return 0; }
  static void finished(const Thread& /*thread*/, const Scope& /*scope*/) {}

  // The scope's end is lost, or its thread or the trace ended first.
  static void unfinished(const Thread& /*thread*/, const Scope& /*scope*/) {}

  // A fiber has brought the scope to this thread. Returns its tag from here on.
  static std::uint32_t carried(const Thread& /*thread*/, const Scope& scope, std::uint32_t /*parent*/) {
    return scope.tag;
  }
  // For a span that this event ends or gives, it comes before other().
  static void loose(const LooseScope& /*scope*/) {}

  // Any event but a scope's begin or end. `clock` is null if it has no thread, and else valid until thread_done().
  static void other(const Event& /*event*/, const ThreadClock* /*clock*/) {}

  // Once a stall has ended, or the trace has. Only a visitor that asks for stalls gets them.
  static constexpr bool kWantsStalls = false;
  static void stalled(const Stall& /*stall*/) {}

  // Whether the rest of the trace is of no interest. The walk then gives the open stalls, and ends.
  static bool has_enough() { return false; }

  // The last call about a thread.
  static void thread_done(const Thread& /*thread*/, const ThreadClock& /*clock*/, bool /*exited*/) {}
};

class ScopeWalker {
 public:
  // `range` limits only ThreadClock::totals(), and the recursive calls that count as reported.
  explicit ScopeWalker(TimeRange range = {}) : range_(range) {}

  template <class Visitor>
  void walk(TraceReader& reader, Visitor& visitor) {
    reader_ = &reader;
    list_counters();
    StallTracker stalls(reader);
    const auto give_ongoing_stalls = [&] {
      for (const Stall& stall : stalls.ongoing()) visitor.stalled(stall);
    };
    while (const Event* event = reader.next()) {
      if (visitor.has_enough()) return give_ongoing_stalls();
      if (const Stall* stall = Visitor::kWantsStalls ? stalls.add(*event) : nullptr) visitor.stalled(*stall);
      if (event->type != EventType::begin && event->type != EventType::end) {
        other(*event, visitor);
        continue;
      }
      ThreadState& state = state_of(*event);
      event->type == EventType::begin ? begin(*event, state, visitor) : end(*event, state, visitor);
      if constexpr (Visitor::kWantsOnlyTimes) walk_run(reader, *event, state, visitor);
    }
    give_ongoing_stalls();
    threads_.each([&](const Thread& thread, ThreadState& state) {
      stop(thread, state);
      retire(thread, state, false, visitor);
    });
    for (const LooseScope& span : spans_.unfinished()) visitor.loose(span);
    parked_.each([&](const std::vector<ParkedScope>& scopes) { give_up(scopes, visitor); });
  }

  // The names of the counters that scopes read, or were to.
  [[nodiscard]] const std::vector<std::string>& counters() const { return counters_; }

  [[nodiscard]] const ThreadClock& clock_of(const Thread& thread) { return threads_[thread].clock; }
  [[nodiscard]] const AsyncSpans& spans() const { return spans_; }

  [[nodiscard]] KnownStates known_states() const;

 private:
  struct Open {
    Open(const Event& event, std::uint32_t tag, const OffCpu& off)
        : site(event.site), name(event.name), tag(tag), begin(event.time), off(off), restored(event.restored) {}

    const Site* site;
    NameId name;
    std::uint32_t tag;
    Nanos begin;
    Nanos in_children = 0;
    OffCpu off;
    Repeated repeated;
    bool restored;
  };
  // Its `off` is a total, and not the clock's at its begin.
  struct ParkedScope {
    Open open;
    std::optional<Id> works_for;
    Id fiber;
    Origin origin;
    Nanos since;
    std::uint64_t interruptions;
  };
  struct Work {
    std::size_t depth;
    LinkKey span;
  };
  struct Reading {
    std::size_t depth;
    CounterGain gain;
  };
  struct ThreadState {
    bool started = false;
    std::uint64_t holes = 0;
    ThreadClock clock;
    std::vector<Open> open;
    OpenNames names;
    // What recursive calls of the open scopes have counted, by depth and counter.
    std::map<std::pair<std::size_t, std::uint32_t>, std::uint64_t> repeated_gains;
    std::vector<Reading> readings;  // of the open scopes, outermost first
    std::vector<Work> work;         // the same
    std::size_t fiber_base = 0;     // a fiber's scopes are not the children of its thread's

    Open& push(const Open& scope) {
      names.push(scope.name);
      return open.emplace_back(scope);
    }
    void pop() {
      names.pop();
      open.pop_back();
      if (!repeated_gains.empty())
        repeated_gains.erase(repeated_gains.lower_bound({open.size(), 0}), repeated_gains.end());
    }
    // The depth of the scope, among the `depth` outermost, of which one with this name would be a recursive call.
    std::optional<std::size_t> recursing(NameId name, std::size_t depth) {
      const std::optional<std::size_t> outer = names.find(name, depth);
      return outer && *outer >= fiber_base ? outer : std::nullopt;
    }
  };

  // A step whose other half is in another run, after the time of the whole scopes that come before it at its level. The
  // last has no step.
  struct Unmatched {
    const ScopeStep* step;
    Nanos in_children_before;
    Nanos repeated;                  // in the whole scopes inside a begin
    OpenNames::Filter names_before;  // of the scopes around a begin
  };
  struct Matched {
    std::span<const PlainScope> scopes;
    std::span<const Unmatched> rest;
  };
  Matched match(std::span<const ScopeStep> steps, ThreadState& state, bool unknown);
  static Repeated plain_time(Nanos duration, bool unknown) { return {duration, {.unknown = unknown ? duration : 0}}; }

  ThreadState& state_of(const Event& event) {
    ThreadState& state = threads_[*event.thread];
    if (!state.started) [[unlikely]] {
      start(event, state);
    }
    if (state.holes != event.thread->holes) [[unlikely]] {
      state.holes = event.thread->holes;
      state.clock.lose_track();
    }
    return state;
  }

  static Scope innermost(const ThreadState& state) {
    const Open& open = state.open.back();
    return {open.site, open.name, open.tag, state.open.size() - 1, open.begin, open.restored};
  }

  static std::uint32_t parent_tag(const ThreadState& state) {
    return state.open.size() == state.fiber_base ? ScopeVisitor::kNoParent : state.open.back().tag;
  }

  template <class Visitor>
  void walk_run(TraceReader& reader, const Event& first, ThreadState& state, Visitor& visitor) {
    Event event{.type = EventType::begin, .recording = first.recording, .thread = first.thread, .args = {}};
    const auto take = [&](const ScopeStep& step) {
      event.time = step.time;
      event.site = step.begins() ? &step.site() : nullptr;
      event.name = step.name;
      step.begins() ? begin(event, state, visitor) : end(event, state, visitor);
    };

    for (std::span<const ScopeStep> steps; !(steps = reader.next_scopes()).empty();) {
      const bool unknown = state.clock.is_past_knowing();
      if (!(unknown || state.clock.runs_until(steps.back().time)) ||
          !visitor.takes_plain(*event.thread, steps.front().time, steps.back().time)) {
        std::ranges::for_each(steps, take);
        continue;
      }
      const Matched matched = match(steps, state, unknown);
      visitor.finished_plain(*event.thread, matched.scopes, unknown);
      for (const Unmatched& left : matched.rest) {
        if (!state.open.empty()) state.open.back().in_children += left.in_children_before;
        if (left.step != nullptr) take(*left.step);
        if (left.repeated > 0) state.open.back().repeated += plain_time(left.repeated, unknown);
      }
      state.clock.own_event(steps.back().time);
    }
  }

  template <class Visitor>
  void begin(const Event& event, ThreadState& state, Visitor& visitor) {
    state.clock.own_event(event.time);
    const std::uint32_t tag = visitor.begin(event, parent_tag(state));
    state.push({event, tag, state.clock.off()});
    if (event.restored) [[unlikely]] {
      state.clock.lose_track();
    }
    if (event.id) [[unlikely]] {
      start_work(*event.thread, state, *event.id, event.time);
    }
  }

  template <class Visitor>
  void end(const Event& event, ThreadState& state, Visitor& visitor) {
    state.clock.own_event(event.time);
    if (!state.work.empty()) stop_work(*event.thread, state, event.time);
    Scope scope = innermost(state);
    const Open& open = state.open.back();
    scope.duration = event.time - open.begin;
    scope.self = scope.duration - open.in_children;
    scope.off = state.clock.off() - open.off;
    scope.repeated = open.repeated;
    if (!state.readings.empty()) {
      take_gains(state);
      scope.gains = gains_;
      scope.no_gains = no_gains_;
    }
    state.pop();
    if (!state.open.empty()) state.open.back().in_children += scope.duration;
    if (const auto outer = state.recursing(scope.name, state.open.size())) report_outward(scope, state, *outer);
    visitor.finished(*event.thread, scope);
  }

  template <class Visitor>
  void other(const Event& event, Visitor& visitor) {
    if (event.type == EventType::switches_known) claim(event);
    if (event.thread == nullptr) return visitor.other(event, nullptr);
    ThreadState& state = state_of(event);
    if (event.type == EventType::end_lost) return abandon(*event.thread, state, visitor);
    account(event, state);
    if (event.type == EventType::fiber_enter) enter_fiber(event, state, visitor);
    if (event.type == EventType::fiber_leave) give_up(park(event, state), visitor);
    if (const std::optional<LooseScope> span = follow_span(event)) visitor.loose(*span);
    visitor.other(event, &state.clock);
    if (event.type == EventType::thread_exit) retire(*event.thread, state, true, visitor);
  }

  template <class Visitor>
  void enter_fiber(const Event& event, ThreadState& state, Visitor& visitor) {
    state.fiber_base = state.open.size();
    const std::vector<ParkedScope> scopes = parked_.take(event);
    if (scopes.size() != event.moved) return give_up(scopes, visitor);
    for (const ParkedScope& scope : scopes) {
      const std::uint32_t parent = parent_tag(state);
      unpark(event, state, scope);
      state.open.back().tag = visitor.carried(*event.thread, innermost(state), parent);
    }
  }

  template <class Visitor>
  static void give_up(const std::vector<ParkedScope>& scopes, Visitor& visitor) {
    for (std::size_t depth = scopes.size(); depth-- > 0;) {
      const Open& open = scopes[depth].open;
      visitor.loose({{open.site, open.name, open.tag, depth, open.begin, open.restored},
                     scopes[depth].origin,
                     scopes[depth].fiber});
    }
  }

  template <class Visitor>
  void abandon(const Thread& thread, ThreadState& state, Visitor& visitor) {
    stop_work(thread, state, state.clock.judged_until());
    visitor.unfinished(thread, innermost(state));
    take_gains(state);
    const Open open = state.open.back();
    state.pop();
    if (!state.open.empty()) state.open.back().in_children += open.in_children;
    if (const auto outer = state.recursing(open.name, state.open.size())) state.open[*outer].repeated += open.repeated;
  }

  template <class Visitor>
  void retire(const Thread& thread, ThreadState& state, bool exited, Visitor& visitor) {
    while (!state.open.empty()) abandon(thread, state, visitor);
    visitor.thread_done(thread, state.clock, exited);
    threads_.erase(thread);
  }

  void start(const Event& event, ThreadState& state);
  static void stop(const Thread& thread, ThreadState& state);
  void claim(const Event& event);
  void account(const Event& event, ThreadState& state);
  // Returns the scopes of which no more will be heard.
  std::vector<ParkedScope> park(const Event& event, ThreadState& state);
  void unpark(const Event& event, ThreadState& state, const ParkedScope& scope);
  std::optional<LooseScope> follow_span(const Event& event);
  // These two are about the innermost scope.
  void start_work(const Thread& thread, ThreadState& state, Id span, Nanos time);
  std::optional<Id> stop_work(const Thread& thread, ThreadState& state, Nanos time);
  AsyncSpans::Progress progress_of(const Thread& thread, std::size_t depth, Nanos time);
  // Tells the scope at depth `outer` that its recursive call `scope` has finished.
  void report_outward(const Scope& scope, ThreadState& state, std::size_t outer) const;
  void list_counters();
  std::optional<std::uint32_t> counter_named(std::string_view name);
  void note_reading(const Event& event, ThreadState& state);
  // Moves the innermost scope's readings to the two vectors below.
  void take_gains(ThreadState& state);

  TimeRange range_;
  const TraceReader* reader_ = nullptr;
  ByThread<ThreadState> threads_;
  Parked<ParkedScope> parked_;
  AsyncSpans spans_{
      [this](const Thread& thread, std::size_t depth, Nanos time) { return progress_of(thread, depth, time); }};
  std::unordered_map<const Recording*, Nanos> known_until_;
  std::vector<std::string> counters_;
  std::vector<CounterGain> gains_;
  std::vector<CounterGain> no_gains_;
  std::vector<PlainScope> plain_;
  std::vector<Unmatched> unmatched_;
};

}  // namespace tacho
