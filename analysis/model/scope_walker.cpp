#include "analysis/model/scope_walker.hpp"

#include <algorithm>
#include <utility>

#include "tools/input.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMostCounters = 256;

}  // namespace

Nanos field_of(const Event& event, std::string_view key) {
  const Argument* field = event.find(key);
  return field != nullptr && field->bits >> 62 == 0 ? field->as_signed() : 0;
}

void ScopeWalker::start(const Event& event, ThreadState& state) {
  const auto known = known_until_.find(event.recording);
  state.clock =
      ThreadClock(event.time, known == known_until_.end() ? -1 : known->second, range_, event.recording->thread_times);
  state.started = true;
}

// The unmatched steps are some ends and then some begins, and the begins are this loop's stack.
ScopeWalker::Matched ScopeWalker::match(std::span<const ScopeStep> steps, ThreadState& state, bool unknown) {
  if (unmatched_.size() <= steps.size()) {
    unmatched_.resize(steps.size() + 1);
    plain_.resize(steps.size());
  }
  PlainScope* scope = plain_.data();
  Unmatched* top = unmatched_.data();
  Unmatched* bottom = top;
  Nanos in_children = 0;
  std::size_t depth = state.open.size();  // of the scopes that began before these steps and are still open
  OpenNames::Filter names = state.names.filter(depth);
  const auto report_recursion = [&](NameId name, Nanos duration) {
    for (Unmatched* outer = top; outer != bottom;) {
      if ((--outer)->step->name != name) continue;
      outer->repeated += duration;
      return;
    }
    if (const auto outer = state.recursing(name, depth)) state.open[*outer].repeated += plain_time(duration, unknown);
  };
  for (const ScopeStep& step : steps) {
    if (step.begins()) {
      *top++ = {&step, std::exchange(in_children, 0), 0, names};
      names |= OpenNames::bit_of(step.name);
    } else if (top == bottom) {
      *top++ = {&step, std::exchange(in_children, 0), 0, 0};
      bottom = top;
      names = state.names.filter(--depth);
    } else {
      --top;
      const Nanos duration = step.time - top->step->time;
      const NameId name = top->step->name;
      *scope++ = {duration, duration - in_children, top->repeated, name};
      in_children = top->in_children_before + duration;
      names = top->names_before;
      if ((names & OpenNames::bit_of(name)) != 0) report_recursion(name, duration);
    }
  }
  *top++ = {nullptr, in_children, 0, 0};
  return {{plain_.data(), scope}, {unmatched_.data(), top}};
}

void ScopeWalker::report_outward(const Scope& scope, ThreadState& state, std::size_t outer) const {
  if (!range_.holds(scope.begin)) return;
  state.open[outer].repeated += {scope.duration, scope.off};
  for (const CounterGain& gain : scope.gains) state.repeated_gains[{outer, gain.counter}] += gain.amount;
}

void ScopeWalker::stop(const Thread& thread, ThreadState& state) { state.clock.stop(end_of(*thread.recording)); }

KnownStates ScopeWalker::known_states() const {
  KnownStates known{.switches = !known_until_.empty()};
  for (const Recording& recording : reader_->recordings()) {
    known.readings |= recording.thread_times.has_value();
    known.page_faults |= recording.thread_times.value_or(ThreadTimes()).splits;
  }
  return known;
}

void ScopeWalker::claim(const Event& event) {
  const Nanos until = field_of(event, "until");
  Nanos& known_until = known_until_[event.recording];
  known_until = std::max(known_until, until);
  threads_.each([&](const Thread& thread, ThreadState& state) {
    if (thread.recording == event.recording) state.clock.switches_known(event.time, until);
  });
}

void ScopeWalker::account(const Event& event, ThreadState& state) {
  if (event.type == EventType::reading) note_reading(event, state);
  if (is_the_programs(event.type) || event.type == EventType::reading) {
    state.clock.own_event(event.time);
    if (event.restored) state.clock.lose_track();
    return;
  }
  switch (event.type) {
    case EventType::thread_usage:
      state.clock.own_reading(event.time, UsageReading(event));
      break;
    case EventType::switch_out:
      state.clock.switched_out(event.time, field_of(event, "preempted") != 0, event.restored);
      break;
    case EventType::wake_up:
      state.clock.woken(event.time);
      break;
    case EventType::switch_in:
      state.clock.switched_in(event.time, field_of(event, "waited_ns"));
      break;
    case EventType::thread_start:
      return state.clock.started(event.time);
    case EventType::thread_exit:
      return state.clock.exited(event.time);
    default:
      return;
  }
  for (const Work& work : state.work) spans_.advance(work.span, event.time);
}

// The thread's scope around a fiber counts as its children's only the time that the fiber's scopes spend there.
std::vector<ScopeWalker::ParkedScope> ScopeWalker::park(const Event& event, ThreadState& state) {
  std::vector<ParkedScope> scopes;
  while (scopes.size() < event.moved && !state.open.empty()) {
    const std::optional<Id> span = stop_work(*event.thread, state, event.time);
    take_gains(state);
    scopes.push_back({state.open.back(), span, event.id.value_or(Id()), Origin(*event.thread), event.time,
                      reader_->interruptions(*event.recording)});
    scopes.back().open.off = state.clock.off() - state.open.back().off;
    state.pop();
  }
  if (!scopes.empty() && !state.open.empty()) state.open.back().in_children += event.time - scopes.back().open.begin;
  state.fiber_base = 0;
  std::ranges::reverse(scopes);
  return parked_.put(event, std::move(scopes));
}

void ScopeWalker::unpark(const Event& event, ThreadState& state, const ParkedScope& scope) {
  if (state.open.size() == state.fiber_base && !state.open.empty())
    state.open.back().in_children -= event.time - scope.open.begin;
  Open& open = state.push(scope.open);
  const bool seen = !event.restored && scope.interruptions == reader_->interruptions(*event.recording);
  (seen ? open.off.suspended : open.off.unknown) += event.time - scope.since;
  open.off = state.clock.off() - open.off;
  if (scope.works_for) start_work(*event.thread, state, *scope.works_for, event.time);
}

std::optional<LooseScope> ScopeWalker::follow_span(const Event& event) {
  if (event.type == EventType::span) return given_span(event);
  if (event.type == EventType::async_begin && event.id)
    return spans_.begin(event, reader_->interruptions(*event.recording));
  if (event.type == EventType::async_end && event.id)
    return spans_.end(event, reader_->interruptions(*event.recording));
  return std::nullopt;
}

void ScopeWalker::start_work(const Thread& thread, ThreadState& state, Id span, Nanos time) {
  state.work.push_back({state.open.size() - 1, {thread.recording, state.open.back().name, span}});
  spans_.start_work(state.work.back().span, thread, state.work.back().depth, time);
}

std::optional<Id> ScopeWalker::stop_work(const Thread& thread, ThreadState& state, Nanos time) {
  if (state.work.empty() || state.work.back().depth + 1 != state.open.size()) return std::nullopt;
  const Work work = state.work.back();
  state.work.pop_back();
  spans_.stop_work(work.span, thread, work.depth, time);
  return work.span.id;
}

AsyncSpans::Progress ScopeWalker::progress_of(const Thread& thread, std::size_t depth, Nanos time) {
  const ThreadState& state = threads_[thread];
  const Nanos in_open_child = depth + 1 < state.open.size() ? time - state.open[depth + 1].begin : 0;
  return {state.clock.off_at(time), state.open[depth].in_children + in_open_child};
}

void ScopeWalker::list_counters() {
  constexpr std::string_view kPrefix = "count:";
  for (const Recording& recording : reader_->recordings()) {
    for (const Source& source : recording.sources) {
      if (source.name.starts_with(kPrefix)) counter_named(std::string_view(source.name).substr(kPrefix.size()));
    }
  }
}

std::optional<std::uint32_t> ScopeWalker::counter_named(std::string_view name) {
  const auto counter = static_cast<std::uint32_t>(std::ranges::find(counters_, name) - counters_.begin());
  if (counter == kMostCounters) return std::nullopt;
  if (counter == counters_.size()) counters_.emplace_back(name);
  return counter;
}

void ScopeWalker::note_reading(const Event& event, ThreadState& state) {
  if (state.open.empty()) return;
  take_gains(state);  // a scope has one reading, and any later one replaces it
  each_count(event, [&](const Argument& count, Counted how) {
    if (const std::optional<std::uint32_t> counter = counter_named(count.key))
      state.readings.push_back({state.open.size(), {*counter, count.bits, how}});
  });
}

void ScopeWalker::take_gains(ThreadState& state) {
  gains_.clear();
  no_gains_.clear();
  const auto own = std::ranges::lower_bound(state.readings, state.open.size(), {}, &Reading::depth);
  for (auto at = own; at != state.readings.end(); ++at) {
    CounterGain& gain = (has_amount(at->gain.how) ? gains_ : no_gains_).emplace_back(at->gain);
    const auto repeated = state.repeated_gains.find({state.open.size() - 1, gain.counter});
    if (repeated != state.repeated_gains.end()) gain.repeated = std::min(repeated->second, gain.amount);
  }
  state.readings.erase(own, state.readings.end());
}

}  // namespace tacho
