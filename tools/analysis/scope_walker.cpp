#include "tools/analysis/scope_walker.hpp"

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
  state.clock = ThreadClock(event.time, known == known_until_.end() ? -1 : known->second, range_);
  state.started = true;
}

// The unmatched steps are some ends and then some begins, and the begins are this loop's stack.
ScopeWalker::Matched ScopeWalker::match(std::span<const ScopeStep> steps) {
  if (unmatched_.size() <= steps.size()) {
    unmatched_.resize(steps.size() + 1);
    plain_.resize(steps.size());
  }
  PlainScope* scope = plain_.data();
  Unmatched* top = unmatched_.data();
  const Unmatched* bottom = top;
  Nanos in_children = 0;
  for (const ScopeStep& step : steps) {
    if (step.begins() || top == bottom) {
      *top++ = {&step, std::exchange(in_children, 0)};
      if (!step.begins()) bottom = top;
    } else {
      --top;
      const Nanos duration = step.time - top->step->time;
      *scope++ = {duration, duration - in_children, top->step->name};
      in_children = top->in_children_before + duration;
    }
  }
  *top++ = {nullptr, in_children};
  return {{plain_.data(), scope}, {unmatched_.data(), top}};
}

void ScopeWalker::stop(const Thread& thread, ThreadState& state) { state.clock.stop(end_of(*thread.recording)); }

void ScopeWalker::claim(const Event& event) {
  const Nanos until = field_of(event, "until");
  Nanos& known_until = known_until_[event.recording];
  known_until = std::max(known_until, until);
  threads_.each([&](const Thread& thread, ThreadState& state) {
    if (thread.recording == event.recording) state.clock.switches_known(event.time, until);
  });
}

void ScopeWalker::account(const Event& event, ThreadState& state) {
  switch (event.type) {
    case EventType::reading:
      note_readings(event, state);
      [[fallthrough]];
    case EventType::args:
    case EventType::instant:
    case EventType::counter:
    case EventType::frame:
      return state.clock.own_event(event.time);
    case EventType::switch_out:
      return state.clock.switched_out(event.time, field_of(event, "preempted") != 0);
    case EventType::wake_up:
      return state.clock.woken(event.time);
    case EventType::switch_in:
      return state.clock.switched_in(event.time, field_of(event, "waited_ns"));
    case EventType::thread_start:
      return state.clock.started(event.time);
    case EventType::thread_exit:
      return state.clock.exited(event.time);
    default:
      return;
  }
}

// A scope keeps its first and its latest reading of each counter.
void ScopeWalker::note_readings(const Event& event, ThreadState& state) {
  const std::size_t depth = state.open.size();
  if (depth == 0) return;
  for (const Argument& argument : event.args) {
    const auto counter =
        static_cast<std::uint32_t>(std::find(counters_.begin(), counters_.end(), argument.key) - counters_.begin());
    if (counter == kMostCounters) continue;
    if (counter == counters_.size()) counters_.emplace_back(argument.key);
    Reading* latest = nullptr;
    int earlier = 0;
    for (auto at = state.readings.rbegin(); at != state.readings.rend() && at->depth == depth; ++at) {
      if (at->counter == counter && earlier++ == 0) latest = &*at;
    }
    if (earlier < 2) {
      state.readings.push_back({depth, counter, argument.bits});
    } else {
      latest->value = argument.bits;
    }
  }
}

std::span<const CounterGain> ScopeWalker::take_gains(ThreadState& state) {
  gains_.clear();
  auto& readings = state.readings;
  const auto own = std::find_if(readings.rbegin(), readings.rend(), [&](const Reading& reading) {
                     return reading.depth < state.open.size();
                   }).base();
  for (auto first = own; first != readings.end(); ++first) {
    const auto last = std::find_if(first + 1, readings.end(),
                                   [&](const Reading& reading) { return reading.counter == first->counter; });
    if (last != readings.end() && last->value >= first->value) {
      gains_.push_back({first->counter, last->value - first->value});
    }
  }
  readings.erase(own, readings.end());
  return gains_;
}

}  // namespace tacho
