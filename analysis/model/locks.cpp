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

  const auto [entry, is_new] = locks_.try_emplace(key);
  Lock& lock = entry.value();
  if (is_new) lock = std::move(spare_);
  // Any of the holds may have ended among missing events.
  if (std::exchange(lock.interruptions, interruptions) != interruptions) lock.holds.clear();

  if (event.type == EventType::lock_wait) {
    waits_[user] = Waiting{key, {event.name, event.time, event.time, {}}, interruptions};
    lock.waiters.push_back(user);
  }
  if (event.type == EventType::lock_acquired) {
    const auto own = std::ranges::find(lock.holds, user, &Hold::user);
    ++(own != lock.holds.end() ? *own : lock.holds.emplace_back(Hold{hold_at(event), user})).depth;
  }
  if (event.type == EventType::lock_released) outcome.held = release(event, lock);
  remove_if_unused(key, lock);
  return outcome;
}

void Locks::remove_if_unused(const LinkKey& key, Lock& lock) {
  if (!lock.holds.empty() || !lock.waiters.empty()) return;
  spare_ = std::move(lock);
  locks_.erase(key);
}

std::optional<Nanos> Locks::release(const Event& event, Lock& lock) {
  auto own = std::ranges::find(lock.holds, LockUser::of(*event.thread), &Hold::user);
  // A semaphore may be released by another thread than took it.
  if (lock.holds.size() == 1) own = lock.holds.begin();
  LockHold ended;
  std::optional<Nanos> held;
  if (own == lock.holds.end()) {
    ended = hold_at(event);
    ended.from = 0;  // before the trace's start
  } else {
    if (--own->depth > 0) return std::nullopt;
    ended = static_cast<const LockHold&>(*own);
    held = event.time - ended.from;
    lock.holds.erase(own);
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
  const std::vector<Hold>& holds = locks_.at(waiting->second.key).holds;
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
  std::erase(lock.waiters, user);
  remove_if_unused(waiting.mapped().key, lock);
}

}  // namespace tacho
