#include "analysis/model/locks.hpp"

#include <algorithm>

namespace tacho {
namespace {

LockHold hold_at(const Event& event, Nanos from) {
  const Thread& thread = *event.thread;
  return {Origin(thread), thread.fiber ? std::optional(thread.fiber->id) : std::nullopt,
          thread.open.empty() ? std::nullopt : std::optional(thread.open.back().name), from, from};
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
  if (const auto waiting = event.type != EventType::lock_released ? waits_.find(user) : waits_.end();
      waiting != waits_.end()) {
    if (event.type != EventType::lock_wait && waiting->second.key == key &&
        waiting->second.interruptions == interruptions) {
      outcome.wait = wait_of(user, event.time);
    }
    stop_waiting(user);
  }

  Lock& lock = lock_of(key);
  // Any of the holds may have ended among missing events.
  if (std::exchange(lock.interruptions, interruptions) != interruptions) lock.holds.clear();

  if (event.type == EventType::lock_wait) {
    waits_[user] = Waiting{key, {event.name, event.time, event.time, {}}, interruptions};
    lock.waiters.push_back(user);
  }
  if (event.type == EventType::lock_acquired) {
    const auto own = std::ranges::find(lock.holds, user, &Hold::user);
    ++(own != lock.holds.end() ? *own : lock.holds.emplace_back(Hold{hold_at(event, event.time), user})).depth;
  }
  if (event.type == EventType::lock_released) outcome.held = release(event, lock);
  return outcome;
}

// The lock that was used last stays in the table while it is free, since the next event is mostly about it too.
Locks::Lock& Locks::lock_of(const LinkKey& key) {
  if (!locks_.empty() && locks_[last_].key == key) return locks_[last_];
  if (!locks_.empty() && locks_[last_].holds.empty() && locks_[last_].waiters.empty()) {
    indices_.erase(locks_[last_].key);
    free_indices_.give_back(last_);
  }
  const auto [entry, is_new] = indices_.try_emplace(key);
  last_ = is_new ? entry.value() = free_indices_.take() : entry->second;
  if (last_ == locks_.size()) locks_.emplace_back();
  locks_[last_].key = key;
  return locks_[last_];
}

std::optional<Nanos> Locks::release(const Event& event, Lock& lock) {
  auto own = std::ranges::find(lock.holds, LockUser::of(*event.thread), &Hold::user);
  // A semaphore may be released by another thread than took it.
  if (lock.holds.size() == 1) own = lock.holds.begin();
  const bool is_known = own != lock.holds.end();
  if (is_known && --own->depth > 0) return std::nullopt;
  for (const LockUser& waiter : lock.waiters) {
    LockWait& wait = waits_[waiter].wait;
    // A hold that is not known began before the trace did.
    blame(wait, is_known ? static_cast<const LockHold&>(*own) : hold_at(event, 0), event.time);
    ++wait.holds;
  }
  if (!is_known) return std::nullopt;
  const Nanos held = event.time - own->from;
  lock.holds.erase(own);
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
  const std::vector<Hold>& holds = locks_[indices_.at(waiting->second.key)].holds;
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
  std::erase(lock_of(waiting.mapped().key).waiters, user);
}

}  // namespace tacho
