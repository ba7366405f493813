#include "analysis/model/locks.hpp"

#include <algorithm>

namespace tacho {
namespace {

LockHold hold_at(const Event& event) {
  const Thread& thread = *event.thread;
  return {Origin(thread), thread.fiber ? std::optional(thread.fiber->id) : std::nullopt,
          thread.open.empty() ? std::nullopt : std::optional(thread.open.back().name), event.time, event.time};
}

void blame(LockWait& wait, LockHold hold, Nanos until) {
  hold.from = std::max(hold.from, wait.from);
  hold.to = until;
  if (!wait.behind || hold.to - hold.from > wait.behind->to - wait.behind->from) wait.behind = hold;
}

}  // namespace

Locks::Outcome Locks::add(const Event& event) {
  const LockUser user = LockUser::of(*event.thread);
  const LinkKey key(event);
  const std::uint64_t interruptions = reader_.interruptions(*event.recording);
  Outcome outcome;
  if (const auto waiting = waits_.find(user); waiting != waits_.end() && event.type != EventType::lock_released) {
    if (event.type != EventType::lock_wait && waiting->second.key == key &&
        waiting->second.interruptions == interruptions) {
      outcome.wait = wait_of(user, event.time);
    }
    stop_waiting(user);
  }

  Lock& lock = locks_[key];
  // Any of the holds may have ended among missing events.
  if (std::exchange(lock.interruptions, interruptions) != interruptions) {
    lock.holds.clear();
    lock.hold_of.clear();
  }
  if (event.type == EventType::lock_wait) {
    waits_[user] = Waiting{key, {event.name, event.time, event.time, {}}, interruptions};
    lock.waiters.insert(user);
  }
  if (event.type == EventType::lock_acquired) {
    const auto [own, is_new] = lock.hold_of.try_emplace(user);
    if (is_new) own->second = lock.holds.insert(lock.holds.end(), Hold{hold_at(event)});
    ++own->second->depth;
  }
  if (event.type == EventType::lock_released) outcome.held = release(event, lock);
  if (lock.holds.empty() && lock.waiters.empty()) locks_.erase(key);
  return outcome;
}

std::optional<Nanos> Locks::release(const Event& event, Lock& lock) {
  LockHold ended = hold_at(event);
  auto own = lock.hold_of.find(LockUser::of(*event.thread));
  // A semaphore may be released by another thread than took it.
  if (own == lock.hold_of.end() && lock.hold_of.size() == 1) own = lock.hold_of.begin();
  std::optional<Nanos> held;
  if (own == lock.hold_of.end()) {
    ended.from = 0;  // before the trace's start
  } else {
    if (--own->second->depth > 0) return std::nullopt;
    ended = static_cast<const LockHold&>(*own->second);
    held = event.time - ended.from;
    lock.holds.erase(own->second);
    lock.hold_of.erase(own);
  }
  for (const LockUser& waiter : lock.waiters) {
    LockWait& wait = waits_[waiter].wait;
    blame(wait, ended, event.time);
    ++wait.holds;
  }
  return held;
}

std::optional<Nanos> Locks::waiting_since(const LockUser& user) const {
  const auto waiting = waits_.find(user);
  return waiting == waits_.end() ? std::nullopt : std::optional(waiting->second.wait.from);
}

std::optional<LockWait> Locks::wait_of(const LockUser& user, Nanos time) const {
  const auto waiting = waits_.find(user);
  if (waiting == waits_.end()) return std::nullopt;
  LockWait wait = waiting->second.wait;
  wait.to = time;
  // Of the present holds, the oldest covers most of the wait.
  const std::list<Hold>& holds = locks_.at(waiting->second.key).holds;
  if (!holds.empty()) blame(wait, holds.front(), time);
  return wait;
}

std::vector<LockWait> Locks::open_waits(const Recording& recording, Nanos time) const {
  std::vector<LockWait> waits;
  for (const auto& [user, waiting] : waits_) {
    const std::optional<LockWait> wait = user.recording == recording.id ? wait_of(user, time) : std::nullopt;
    if (wait) waits.push_back(*wait);
  }
  return waits;
}

void Locks::thread_done(const Thread& thread) {
  stop_waiting(LockUser::of(thread));
  stop_waiting({thread.recording->id, false, thread.serial});
}

void Locks::stop_waiting(const LockUser& user) {
  const auto waiting = waits_.extract(user);
  if (!waiting) return;
  Lock& lock = locks_[waiting.mapped().key];
  lock.waiters.erase(user);
  if (lock.holds.empty() && lock.waiters.empty()) locks_.erase(waiting.mapped().key);
}

void LockStats::add(const Event& event, const Locks::Outcome& outcome) {
  if (event.type == EventType::lock_acquired && !event.restored) ++acquired;
  if (event.type == EventType::lock_gave_up) ++gave_up;
  if (outcome.held) holds.add_times(*outcome.held, 0);
  if (!outcome.wait) return;
  const Nanos waited = outcome.wait->to - outcome.wait->from;
  waits.add_times(waited, 0);
  if (!outcome.wait->behind) return;
  Nanos& behind = waited_behind[outcome.wait->behind->scope];
  behind = OffCpu::add_capped(behind, waited);
}

}  // namespace tacho
