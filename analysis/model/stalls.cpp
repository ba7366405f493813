#include "analysis/model/stalls.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/model/scope.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

Stall Stall::of(const Event& event) {
  Stall stall;
  stall.recording = event.recording->id;
  stall.pid = event.recording->pid;
  if (event.thread != nullptr) {
    stall.tid = event.thread->tid;
    stall.thread = event.thread->serial;
    stall.thread_name = event.thread->name;
    if (!event.thread->open.empty()) stall.scope = event.thread->open.back().name;
  }
  stall.from = std::min(event.amount(Field::earliest), event.time);
  stall.to = stall.seen_at = event.time;
  stall.call = event.text(Field::call);
  stall.object = event.text(Field::object);
  stall.object_name = event.text(Field::object_name);
  if (const Argument* id = event.find(Field::object_id)) stall.object_id = id->bits;
  stall.addresses = event.text(Field::addresses);
  if (const std::uint32_t holder = event.number(Field::holder); holder != 0)
    stall.holds.push_back({holder, stall.from, ""});
  stall.holder_is_gone = event.number(Field::holder_gone) != 0;
  if (const std::uint32_t waker = event.number(Field::waker_tid); waker != 0) stall.waker = {waker, stall.from, ""};
  stall.exact = event.find(Field::ended) != nullptr;
  stall.to = std::max(stall.to, event.amount(Field::ended));
  return stall;
}

std::optional<std::uint32_t> Stall::awaited_tid() const {
  if (object == "join") return static_cast<std::uint32_t>(object_id);
  if (!holds.empty()) return holds.back().tid;
  return waker ? std::optional(waker->tid) : std::nullopt;
}

const Stall* StallTracker::follow(const Event& event) {
  if (event.type == EventType::stall_end) {
    const Thread* thread = reader_.thread_of(event);
    return thread != nullptr ? end(threads_[*thread], event.time, false) : nullptr;
  }
  if (event.thread == nullptr) return nullptr;
  State& state = threads_[*event.thread];
  switch (event.type) {
    case EventType::stall:
      return begin(event, state);
    case EventType::switch_out:
      // One that a cut has carried over is not at its own time.
      state.asleep_from =
          event.number(Field::preempted) != 0 || event.restored ? std::nullopt : std::optional(event.time);
      return nullptr;
    case EventType::wake_up:
    case EventType::switch_in:
      state.asleep_from.reset();
      return end(state, event.time - event.amount(Field::waited_ns), true);
    case EventType::thread_exit: {
      const Stall* ended = finish(state, event.time, false);
      threads_.erase(*event.thread);
      return ended;
    }
    default:
      return is_program_event(event.type) && !event.restored ? end(state, event.time, false) : nullptr;
  }
}

const Stall* StallTracker::begin(const Event& event, State& state) {
  Stall stall = Stall::of(event);
  for (Stall::Hold& hold : stall.holds) {
    if (const Thread* holder = reader_.find_thread(*event.recording, hold.tid)) hold.thread_name = holder->name;
  }
  if (const Thread* waker = stall.waker ? reader_.find_thread(*event.recording, stall.waker->tid) : nullptr)
    stall.waker->thread_name = waker->name;
  if (stall.exact) return begin_timed(std::move(stall), state);
  // The writer has seen a timed call from outside too.
  if (state.stall && state.is_timed && event.time <= state.stall->to) return nullptr;

  // The recorder writes a stall again before a ring overwrites it, and when its mutex has another holder.
  if (state.stall && !state.is_timed && state.recorded_from == stall.from) {
    state.stall->to = event.time;
    state.stall->holder_is_gone = stall.holder_is_gone;
    if (!stall.holds.empty() && stall.awaited_tid() != state.stall->awaited_tid()) {
      stall.holds.front().from = event.time;
      state.stall->holds.push_back(std::move(stall.holds.front()));
    }
    return nullptr;
  }

  const Stall* ended = finish(state, stall.from, false);
  state.is_timed = false;
  state.recorded_from = stall.from;
  // A switch from before the recorder's bounds is the last before a gap in the switches.
  state.has_exact_start = state.asleep_from && *state.asleep_from >= stall.from - kMillisecond;
  if (state.has_exact_start) stall.from = *state.asleep_from;
  if (!stall.holds.empty()) stall.holds.front().from = stall.from;
  state.stall = std::move(stall);
  ++open_stalls_;
  return ended;
}

// What the writer saw from outside during a timed call is the same wait, and the timed one replaces it.
const Stall* StallTracker::begin_timed(Stall stall, State& state) {
  if (state.stall && !state.is_timed && state.stall->seen_at >= stall.from) {
    if (stall.holds.empty()) stall.holds = std::move(state.stall->holds);
    state.stall.reset();
    --open_stalls_;
  }
  const Stall* ended = finish(state, stall.from, false);
  // A call that slept several times may have had its first parts given already, and they must not count twice.
  if (state.last_seen_at >= stall.from) stall.from = std::clamp(state.last_end, stall.from, stall.to);
  state.stall = std::move(stall);
  state.is_timed = true;
  ++open_stalls_;
  return ended;
}

// A thread may wake, or record in a signal handler, and still be in a timed call.
const Stall* StallTracker::end(State& state, Nanos time, bool by_switch) {
  return state.stall && state.is_timed && time < state.stall->to ? nullptr : finish(state, time, by_switch);
}

const Stall* StallTracker::finish(State& state, Nanos time, bool by_switch) {
  if (!state.stall) return nullptr;
  ended_ = *std::exchange(state.stall, std::nullopt);
  --open_stalls_;
  if (!state.is_timed) {
    ended_.to = std::max(ended_.to, time);
    ended_.exact = state.has_exact_start && by_switch;
  }
  state.last_seen_at = ended_.seen_at;
  state.last_end = ended_.to;
  return &ended_;
}

std::vector<Stall> StallTracker::finish() {
  std::vector<Stall> stalls;
  threads_.each([&](const Thread& thread, const State& state) {
    if (!state.stall) return;
    Stall& stall = stalls.emplace_back(*state.stall);
    stall.ongoing = !state.is_timed;
    if (stall.ongoing) stall.to = std::max(stall.to, end_of(*thread.recording));
    stall.thread_name = thread.name;
    // A holder that records nothing gets its name with its own stall, which may come later than its waiter's.
    for (Stall::Hold& hold : stall.holds) {
      if (const Thread* holder = reader_.find_thread(*thread.recording, hold.tid)) hold.thread_name = holder->name;
    }
  });
  threads_ = {};
  open_stalls_ = 0;
  std::ranges::sort(stalls, {}, &Stall::thread);
  return stalls;
}

std::vector<std::vector<const Stall*>> find_deadlocks(const std::vector<Stall>& stalls) {
  std::map<std::pair<std::uint64_t, std::uint32_t>, const Stall*> unvisited;
  for (const Stall& stall : stalls) unvisited[{stall.recording, stall.tid}] = &stall;

  std::vector<std::vector<const Stall*>> circles;
  for (const Stall& first : stalls) {
    std::vector<const Stall*> path;
    std::optional<std::uint32_t> next = first.tid;
    while (next) {
      const auto found = unvisited.extract({first.recording, *next});
      if (!found) break;
      path.push_back(found.mapped());
      next = path.back()->awaited_tid();
    }
    const auto start = std::ranges::find_if(path, [&](const Stall* any) { return any->tid == next; });
    if (start != path.end()) circles.emplace_back(start, path.end());
  }
  return circles;
}

}  // namespace tacho
