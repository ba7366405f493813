// Turns a trace's events into scopes whose time is accounted for.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "formats/reader/trace_reader.hpp"
#include "tools/analysis/by_thread.hpp"
#include "tools/analysis/thread_clock.hpp"

namespace tacho {

// What a counter, such as cpu-time, gained during a scope.
struct CounterGain {
  std::uint32_t counter = 0;  // an index into ScopeWalker::counters()
  std::uint64_t amount = 0;
};

struct Scope {
  const Site* site = nullptr;
  NameId name = 0;
  std::uint32_t tag = 0;  // what the visitor's begin() returned
  std::size_t depth = 0;  // 0 for an outermost scope
  Nanos begin = 0;
  bool restored = false;  // as in Event

  // Only for a finished scope.
  Nanos duration = 0;
  Nanos self = 0;
  OffCpu off = {};
  std::span<const CounterGain> gains = {};
};

// A finished scope that was running throughout, or of which nothing is known.
struct PlainScope {
  Nanos duration;
  Nanos self;
  NameId name;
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

  // Any event but a scope's begin or end. `clock` is null if it has no thread.
  static void other(const Event& /*event*/, const ThreadClock* /*clock*/) {}

  // The last call about a thread.
  static void thread_done(const Thread& /*thread*/, const ThreadClock& /*clock*/, bool /*exited*/) {}
};

class ScopeWalker {
 public:
  // `range` limits only ThreadClock::totals().
  explicit ScopeWalker(TimeRange range = {}) : range_(range) {}

  template <class Visitor>
  void walk(TraceReader& reader, Visitor& visitor) {
    while (const Event* event = reader.next()) {
      if (event->type != EventType::begin && event->type != EventType::end) {
        other(*event, visitor);
        continue;
      }
      ThreadState& state = state_of(*event);
      event->type == EventType::begin ? begin(*event, state, visitor) : end(*event, state, visitor);
      if constexpr (Visitor::kWantsOnlyTimes) walk_run(reader, *event, state, visitor);
    }
    threads_.each([&](const Thread& thread, ThreadState& state) {
      stop(thread, state);
      retire(thread, state, false, visitor);
    });
  }

  // The names of the counters that scopes read.
  [[nodiscard]] const std::vector<std::string>& counters() const { return counters_; }

  [[nodiscard]] bool has_switches() const { return !known_until_.empty(); }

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
    bool restored;
  };
  struct Reading {
    std::size_t depth;
    std::uint32_t counter;
    std::uint64_t value;
  };
  struct ThreadState {
    bool started = false;
    ThreadClock clock;
    std::vector<Open> open;
    std::vector<Reading> readings;  // of the open scopes, outermost first
  };

  // A step whose other half is in another run, after the time of the whole scopes that come before it at its level. The
  // last has no step.
  struct Unmatched {
    const ScopeStep* step;
    Nanos in_children_before;
  };
  struct Matched {
    std::span<const PlainScope> scopes;
    std::span<const Unmatched> rest;
  };
  Matched match(std::span<const ScopeStep> steps);

  ThreadState& state_of(const Event& event) {
    ThreadState& state = threads_[*event.thread];
    if (!state.started) [[unlikely]] {
      start(event, state);
    }
    return state;
  }

  static Scope innermost(const ThreadState& state) {
    const Open& open = state.open.back();
    return {open.site, open.name, open.tag, state.open.size() - 1, open.begin, open.restored};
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
      const Matched matched = match(steps);
      visitor.finished_plain(*event.thread, matched.scopes, unknown);
      for (const Unmatched& left : matched.rest) {
        if (!state.open.empty()) state.open.back().in_children += left.in_children_before;
        if (left.step != nullptr) take(*left.step);
      }
    }
  }

  template <class Visitor>
  void begin(const Event& event, ThreadState& state, Visitor& visitor) {
    state.clock.own_event(event.time);
    const std::uint32_t tag = visitor.begin(event, state.open.empty() ? Visitor::kNoParent : state.open.back().tag);
    state.open.emplace_back(event, tag, state.clock.off());
  }

  template <class Visitor>
  void end(const Event& event, ThreadState& state, Visitor& visitor) {
    state.clock.own_event(event.time);
    Scope scope = innermost(state);
    const Open& open = state.open.back();
    scope.duration = event.time - open.begin;
    scope.self = scope.duration - open.in_children;
    scope.off = state.clock.off() - open.off;
    if (!state.readings.empty()) scope.gains = take_gains(state);
    state.open.pop_back();
    if (!state.open.empty()) state.open.back().in_children += scope.duration;
    visitor.finished(*event.thread, scope);
  }

  template <class Visitor>
  void other(const Event& event, Visitor& visitor) {
    if (event.type == EventType::switches_known) claim(event);
    if (event.thread == nullptr) return visitor.other(event, nullptr);
    ThreadState& state = state_of(event);
    if (event.type == EventType::end_lost) return abandon(*event.thread, state, visitor);
    account(event, state);
    visitor.other(event, &state.clock);
    if (event.type == EventType::thread_exit) retire(*event.thread, state, true, visitor);
  }

  template <class Visitor>
  void abandon(const Thread& thread, ThreadState& state, Visitor& visitor) {
    visitor.unfinished(thread, innermost(state));
    take_gains(state);
    const Nanos in_children = state.open.back().in_children;
    state.open.pop_back();
    if (!state.open.empty()) state.open.back().in_children += in_children;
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
  void note_readings(const Event& event, ThreadState& state);
  std::span<const CounterGain> take_gains(ThreadState& state);

  TimeRange range_;
  ByThread<ThreadState> threads_;
  std::unordered_map<const Recording*, Nanos> known_until_;
  std::vector<std::string> counters_;
  std::vector<CounterGain> gains_;
  std::vector<PlainScope> plain_;
  std::vector<Unmatched> unmatched_;
};

// The value of a field that holds a time or a count; 0 if it is absent or too large to be one.
Nanos field_of(const Event& event, std::string_view key);

}  // namespace tacho
