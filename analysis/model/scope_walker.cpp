#include "analysis/model/scope_walker.hpp"

#include <algorithm>

namespace tacho {
namespace {

constexpr std::size_t kMostCounterNames = 256;

// The time of the last begin or end among these nodes that is no later than `time`, if the first is.
Nanos last_event_by(std::span<const Node> nodes, Nanos time) {
  Nanos last = 0;
  for (const Node& node : nodes) {
    if (node.time > time) break;
    last = std::max(last, node.end() <= time ? node.end() : node.time);
  }
  return last;
}

}  // namespace

ScopeWalker::ScopeWalker(Trace& trace, const WalkOptions& options)
    : options_(options),
      reader_(trace, options.read),
      spans_([this](const Thread& thread, std::size_t depth, Nanos time) { return progress_of(thread, depth, time); }),
      nesting_(trace.names(), options.read.scope_arguments, [this](const LooseScope& span) { visitor_->loose(span); }) {
}

bool ScopeWalker::walk(ScopeVisitor& visitor, Nanos until) {
  if (std::exchange(visitor_, &visitor) == nullptr) begin_group();
  while (!std::exchange(is_paused_, false)) {
    if (const Event* event = until == kNever ? reader_.next() : reader_.next_before(until)) {
      take(*event);
      continue;
    }
    if (until != kNever) return false;
    end_group();
    if (!reader_.next_group()) return true;
    begin_group();
  }
  return false;
}

void ScopeWalker::begin_group() {
  constexpr std::string_view kPrefix = "count:";
  for (const Recording& recording : reader_.trace().recordings_of(reader_.group())) {
    known_.readings |= known_states(recording).readings;
    known_.page_faults |= known_states(recording).page_faults;
    for (const Source& source : recording.sources) {
      if (source.name.starts_with(kPrefix)) counter_named(std::string_view(source.name).substr(kPrefix.size()));
    }
  }
  now_ = 0;
  counted_ = options_.counted[reader_.group()];
  visitor_->begin_group(reader_.group());
}

void ScopeWalker::end_group() {
  now_ = kNever;
  nesting_.finish();
  for (const Stall& stall : stalls_.finish()) visitor_->stalled(stall);
  threads_.each([&](const Thread& thread, ThreadState& state) {
    catch_up(state, kNever);
    state.clock.stop(end_of(*thread.recording));
    retire(thread, state, end_of(*thread.recording), false);
  });
  spans_.finish([&](const LooseScope& span) { visitor_->loose(span); });
  give_up_parked(reader_.abandoned());
  for (const Frame& frame : frames_.unfinished()) visitor_->frame(frame);
  visitor_->end_group();
  frames_ = {};
  switches_until_.clear();
}

TACHO_ALWAYS_INLINE void ScopeWalker::take(const Event& event) {
  give_up_parked(reader_.abandoned());
  now_ = event.time;
  if (const Stall* stall = stalls_.add(event)) visitor_->stalled(*stall);
  if (event.thread == nullptr) {
    if (event.type == EventType::switches_known) note_switches_known(event);
    return visitor_->other(event, nullptr);
  }
  ThreadState& state = state_of(event);
  if (state.gaps && is_program_event(event.type))
    state.gaps->add_event(event.time, !state.slots.empty() && innermost(state).scope.site->is_idle);
  if (event.type == EventType::begin) {
    begin(event, state);
  } else if (event.type == EventType::end) {
    end(event, state);
  } else {
    other(event, state);
  }
  if (is_program_event(event.type) && reader_.at_plain_scope()) take_run(event, state);
}

KnownStates ScopeWalker::known_states(const Recording& recording) const {
  return {switches_until_.contains(&recording), recording.thread_times.has_value(),
          recording.thread_times.value_or(ThreadTimes()).splits};
}

TACHO_ALWAYS_INLINE ScopeWalker::ThreadState& ScopeWalker::state_of(const Event& event) {
  ThreadState& state = threads_[*event.thread];
  if (!std::exchange(state.started, true)) [[unlikely]] {
    const auto known = switches_until_.find(event.recording);
    state.clock =
        ThreadClock(event.time, known == switches_until_.end() ? -1 : known->second, counted_, *event.recording);
  }
  if (state.ahead.first != state.ahead.after) catch_up(state, kNever);
  if (std::exchange(state.holes, event.thread->holes) != event.thread->holes) state.clock.lose_track();
  return state;
}

// Another thread's event may ask where this one is in the middle of its run, so a run is accounted for only as far as
// the reader has come. The nodes are gone once all of it is past.
void ScopeWalker::catch_up(ThreadState& state, Nanos time) {
  Siblings& ahead = state.ahead;
  if (ahead.first == ahead.after) return;
  Siblings passed = ahead;
  if (std::max(time, now_) < ahead.end) {
    passed = {ahead.first, ahead.first};
    passed.extend(ahead.after, time + 1);
  }
  ahead = {passed.after, ahead.after, ahead.duration - passed.duration, ahead.end};
  const Nanos last_event = std::max(passed.end, last_event_by({ahead.first, ahead.after}, time));
  if (last_event > 0) state.clock.own_event(last_event);
  if (!state.slots.empty()) innermost(state).in_children += passed.duration;
}

void ScopeWalker::take_run(const Event& after, ThreadState& state) {
  const bool is_unknown = state.clock.has_no_evidence();
  Nanos until = visitor_->takes_runs_until(after.time);
  if (!is_unknown && !state.clock.runs_until(until)) until = state.clock.running_until() + 1;
  if (until <= after.time || (!state.slots.empty() && innermost(state).scope.site->is_idle)) return;
  const PlainRun run{reader_.next_run(until), is_unknown, parent_tag(state), state.slots.size()};
  if (run.empty()) return;
  state.ahead = run.scopes;
  if (state.gaps) state.gaps->add_plain_scopes(run.scopes.first, run.scopes.after);
  if (run.may_recurse && state.slots.size() > state.fiber_base && counted_.holds(after.time)) {
    for (const Node& node : run.nodes()) {
      const NameId name = run.meaning_of(node).name;
      Account* outer = run_recursion_.is_repeat(node, name) ? nullptr : recursing(state, name);
      if (outer == nullptr) continue;
      outer->scope.repeated.duration += node.duration;
      if (is_unknown) outer->scope.repeated.off.unknown += node.duration;
    }
  }
  visitor_->run(*after.thread, run);
}

// The open scope of which one with this name would be a recursive call.
TACHO_ALWAYS_INLINE ScopeWalker::Account* ScopeWalker::recursing(ThreadState& state, NameId name) {
  const std::optional<std::size_t> outer = state.names.find(name, state.slots.size());
  return outer && *outer >= state.fiber_base ? &accounts_[state.slots[*outer]] : nullptr;
}

TACHO_ALWAYS_INLINE std::uint32_t ScopeWalker::parent_tag(const ThreadState& state) {
  return state.slots.size() == state.fiber_base ? ScopeVisitor::kNoParent : innermost(state).scope.tag;
}

TACHO_ALWAYS_INLINE void ScopeWalker::push(const Thread& thread, ThreadState& state, std::uint32_t slot, Nanos time) {
  Account& account = accounts_[slot];
  account.scope.depth = state.slots.size();
  state.slots.push_back(slot);
  state.names.push(account.scope.name);
  state.clock.set_idle(account.scope.site->is_idle);
  if (!account.works_for) return;
  account.span =
      spans_.start_work({thread.recording, account.scope.name, *account.works_for}, thread, account.scope.depth, time);
  state.work.push_back(account.span);
}

TACHO_ALWAYS_INLINE ScopeWalker::Account& ScopeWalker::pop(const Thread& thread, ThreadState& state, Nanos time) {
  Account& account = innermost(state);
  if (account.works_for) {
    spans_.stop_work(account.span, thread, account.scope.depth, time);
    state.work.pop_back();
  }
  state.slots.pop_back();
  state.names.pop();
  state.clock.set_idle(!state.slots.empty() && innermost(state).scope.site->is_idle);
  return account;
}

TACHO_ALWAYS_INLINE const Scope& ScopeWalker::with_arguments(Scope& scope, std::uint32_t slot) const {
  if (options_.read.scope_arguments) scope.args = arguments_.of(slot);
  return scope;
}

TACHO_ALWAYS_INLINE void ScopeWalker::begin(const Event& event, ThreadState& state) {
  state.clock.own_event(event.time);
  if (options_.read.scope_arguments) arguments_.begin(event, event.args);
  const std::uint32_t tag = visitor_->begin(event, parent_tag(state));
  if (event.slot >= accounts_.size()) accounts_.resize(event.slot + std::size_t{1});
  Account& account = accounts_[event.slot];
  Scope& scope = account.scope;
  scope.site = event.site;
  scope.name = event.name;
  scope.tag = tag;
  scope.begin = event.time;
  scope.restored = event.restored;
  scope.repeated = {};
  scope.gains = scope.no_gains = {};
  account.in_children = 0;
  account.works_for = event.id;
  account.gains.clear();
  account.repeated_gains.clear();
  push(*event.thread, state, event.slot, event.time);
  scope.off = state.clock.off();
  if (event.restored) state.clock.lose_track();
}

TACHO_ALWAYS_INLINE void ScopeWalker::end(const Event& event, ThreadState& state) {
  state.clock.own_event(event.time);
  Account& account = pop(*event.thread, state, event.time);
  Scope& scope = account.scope;
  scope.duration = event.time - scope.begin;
  scope.self = scope.duration - account.in_children;
  scope.off = state.clock.off() - scope.off;
  if (!state.slots.empty()) innermost(state).in_children += scope.duration;
  Account* outer = counted_.holds(scope.begin) ? recursing(state, scope.name) : nullptr;
  if (outer != nullptr) outer->scope.repeated.duration += scope.duration;
  if (outer != nullptr && !scope.off.is_zero()) outer->scope.repeated.off += scope.off;
  if (!account.gains.empty()) give_gains(account, outer);
  visitor_->finished(*event.thread, with_arguments(scope, event.slot));
}

void ScopeWalker::abandon(const Thread& thread, ThreadState& state, Nanos last_seen) {
  const std::uint32_t slot = state.slots.back();
  Account& account = pop(thread, state, state.clock.judged_until());
  if (!state.slots.empty()) innermost(state).in_children += account.in_children;
  if (Account* outer = recursing(state, account.scope.name)) outer->scope.repeated += account.scope.repeated;
  Scope scope{account.scope.site,  account.scope.name,  account.scope.tag,
              account.scope.depth, account.scope.begin, account.scope.restored};
  visitor_->unfinished(thread, with_arguments(scope, slot), last_seen);
}

void ScopeWalker::retire(const Thread& thread, ThreadState& state, Nanos time, bool exited) {
  while (!state.slots.empty()) abandon(thread, state, time);
  visitor_->thread_done(thread, state.clock, exited);
  frames_.thread_done(thread, exited);
  threads_.erase(thread);
}

void ScopeWalker::other(const Event& event, ThreadState& state) {
  if (event.type == EventType::end_lost) return abandon(*event.thread, state, state.clock.last_own_event());
  follow_clock(event, state);
  switch (event.type) {
    case EventType::args:
      if (options_.read.scope_arguments) arguments_.add(event);
      if (event.site->form == EventForm::rename) rename(event, state);
      break;
    case EventType::reading:
      note_reading(event);
      break;
    case EventType::fiber_enter:
      unpark(event, state);
      break;
    case EventType::fiber_leave:
      park(event, state);
      break;
    case EventType::frame:
      if (const Thread* earlier = frames_.last_marker(event)) catch_up(threads_[*earlier], event.time);
      break;
    default:
      follow_span(event);
  }
  follow_frames(event, state);
  visitor_->other(event, &state.clock);
  if (event.type == EventType::thread_exit) retire(*event.thread, state, event.time, true);
}

TACHO_ALWAYS_INLINE void ScopeWalker::follow_frames(const Event& event, ThreadState& state) {
  if (event.type == EventType::frame && !state.gaps) state.gaps = std::make_unique<LongGaps>(event.time);
  std::optional<Frame> frame = frames_.add(event, state.clock);
  if (!frame) return;
  frame->gaps = state.gaps->since(frame->begin);
  visitor_->frame(*frame);
}

// Only a scope that is renamed long after its begin has had another name so far.
void ScopeWalker::rename(const Event& event, ThreadState& state) {
  if (state.slots.empty() || innermost(state).scope.name == event.name) return;
  const std::uint32_t slot = state.slots.back();
  Scope& scope = pop(*event.thread, state, event.time).scope;
  const std::uint32_t parent = parent_tag(state);
  scope.name = event.name;
  push(*event.thread, state, slot, event.time);
  scope.tag = visitor_->carried(*event.thread, scope, parent);
}

void ScopeWalker::follow_clock(const Event& event, ThreadState& state) {
  if (is_program_event(event.type) || event.type == EventType::reading) {
    state.clock.own_event(event.time);
    if (event.restored) state.clock.lose_track();
    return;
  }
  switch (event.type) {
    case EventType::thread_usage:
      state.clock.own_reading(event.time, UsageReading(event));
      break;
    case EventType::switch_out:
      state.clock.switched_out(event.time, event.bits(Field::preempted) != 0, event.restored);
      break;
    case EventType::wake_up:
      state.clock.woken(event.time);
      break;
    case EventType::switch_in:
      state.clock.switched_in(event.time, event.amount(Field::waited_ns));
      break;
    case EventType::thread_start:
      return state.clock.started(event.time);
    case EventType::thread_exit:
      return state.clock.exited(event.time);
    default:
      return;
  }
  for (const AsyncSpans::Handle span : state.work) spans_.advance(span, event.time);
}

void ScopeWalker::follow_span(const Event& event) {
  if (event.type == EventType::span && options_.nests_spans) {
    if (const std::optional<TimeRange> range = given_times(event)) nesting_.add(event, *range);
  } else if (event.type == EventType::span) {
    if (const std::optional<LooseScope> span = given_span(event)) visitor_->loose(*span);
  } else if (event.id && (event.type == EventType::async_begin || event.type == EventType::async_end)) {
    const auto follow = event.type == EventType::async_begin ? &AsyncSpans::begin : &AsyncSpans::end;
    const std::span<const Argument> arguments =
        options_.read.scope_arguments ? event.args : std::span<const Argument>();
    if (const LooseScope* span = (spans_.*follow)(event, arguments, reader_.interruptions(*event.recording)))
      visitor_->loose(*span);
  }
}

void ScopeWalker::note_switches_known(const Event& event) {
  const Nanos until = event.amount(Field::until);
  Nanos& known_until = switches_until_[event.recording];
  known_until = std::max(known_until, until);
  known_.switches = true;
  threads_.each([&](const Thread& thread, ThreadState& state) {
    if (thread.recording != event.recording) return;
    catch_up(state, kNever);
    state.clock.switches_known(event.time, until);
  });
}

// The thread's scope around a fiber counts as its children's only the time that the fiber's scopes spend there.
void ScopeWalker::park(const Event& event, ThreadState& state) {
  for (std::size_t left = event.moved.size(); left > 0; --left) {
    Account& account = pop(*event.thread, state, event.time);
    account.scope.off = state.clock.off() - account.scope.off;
    account.gains.clear();
    account.parking = {event.id.value_or(Id()), Origin(*event.thread), event.time,
                       reader_.interruptions(*event.recording)};
  }
  if (!event.moved.empty() && !state.slots.empty())
    innermost(state).in_children += event.time - event.moved.front().begin;
  state.fiber_base = 0;
  if (event.id) return;
  const std::vector<OpenScope> innermost_first(event.moved.rbegin(), event.moved.rend());
  give_up_parked(innermost_first);
}

void ScopeWalker::unpark(const Event& event, ThreadState& state) {
  state.fiber_base = state.slots.size();
  if (!event.moved.empty() && !state.slots.empty())
    innermost(state).in_children -= event.time - event.moved.front().begin;
  for (const OpenScope& moved : event.moved) {
    Account& account = accounts_[moved.slot];
    Scope& scope = account.scope;
    const std::uint32_t parent = parent_tag(state);
    push(*event.thread, state, moved.slot, event.time);
    const bool seen = !event.restored && account.parking.interruptions == reader_.interruptions(*event.recording);
    (seen ? scope.off.suspended : scope.off.unknown) += event.time - account.parking.since;
    scope.off = state.clock.off() - scope.off;
    scope.tag = visitor_->carried(*event.thread, scope, parent);
  }
}

TACHO_ALWAYS_INLINE void ScopeWalker::give_up_parked(std::span<const OpenScope> scopes) {
  for (const OpenScope& parked : scopes) {
    const Account& account = accounts_[parked.slot];
    const Scope& open = account.scope;
    LooseScope scope{{open.site, open.name, open.tag, open.depth, open.begin, open.restored},
                     account.parking.origin,
                     account.parking.fiber};
    scope.at_end = now_ == kNever;
    with_arguments(scope, parked.slot);
    visitor_->loose(scope);
  }
}

AsyncSpans::Progress ScopeWalker::progress_of(const Thread& thread, std::size_t depth, Nanos time) {
  ThreadState& state = threads_[thread];
  catch_up(state, time);
  const bool in_run = state.ahead.first != state.ahead.after && state.ahead.first->time < time;
  const Nanos child_begin = depth + 1 < state.slots.size() ? accounts_[state.slots[depth + 1]].scope.begin
                            : in_run                       ? state.ahead.first->time
                                                           : time;
  return {state.clock.off_at(time), accounts_[state.slots[depth]].in_children + time - child_begin};
}

std::optional<std::uint32_t> ScopeWalker::counter_named(std::string_view name) {
  const auto counter = static_cast<std::uint32_t>(std::ranges::find(counters_, name) - counters_.begin());
  if (counter == kMostCounterNames) return std::nullopt;
  if (counter == counters_.size()) counters_.emplace_back(name);
  return counter;
}

// A scope has one reading, and any later one replaces it.
void ScopeWalker::note_reading(const Event& event) {
  std::vector<CounterGain>& gains = accounts_[event.slot].gains;
  gains.clear();
  each_count(event, [&](const Argument& count, Counted how) {
    if (const std::optional<std::uint32_t> counter = counter_named(count.key))
      gains.push_back({*counter, count.bits, how});
  });
}

// Completes a finished scope's gains, and adds them to what the recursive calls of `outer` have counted.
void ScopeWalker::give_gains(Account& account, Account* outer) {
  std::vector<CounterGain>& gains = account.gains;
  const auto lacking =
      std::stable_partition(gains.begin(), gains.end(), [](const CounterGain& any) { return has_amount(any.how); });
  for (CounterGain& gain : std::span(gains.begin(), lacking)) {
    const auto repeated = std::ranges::find(account.repeated_gains, gain.counter, &CounterGain::counter);
    if (repeated != account.repeated_gains.end()) gain.repeated = std::min(repeated->amount, gain.amount);
    if (outer == nullptr) continue;
    const auto sum = std::ranges::find(outer->repeated_gains, gain.counter, &CounterGain::counter);
    (sum != outer->repeated_gains.end() ? *sum : outer->repeated_gains.emplace_back(CounterGain{gain.counter}))
        .amount += gain.amount;
  }
  account.scope.gains = {gains.begin(), lacking};
  account.scope.no_gains = {lacking, gains.end()};
}

}  // namespace tacho
