#include "platform/sync.hpp"

#include <algorithm>
#include <utility>

#include "platform/clock.hpp"
#include "platform/futex.hpp"

namespace tacho {
namespace {

constinit std::atomic<bool> dying = false;

}  // namespace

Timeout::Timeout(std::int64_t nanos) : left_(nanos), last_look_(monotonic_now()) {}

bool Timeout::expired(std::int64_t slept) {
  const std::int64_t now = monotonic_now();
  left_ -= std::min(now - std::exchange(last_look_, now), slept);
  return left_ <= 0 || other_threads_are_gone();
}

void shorten_lock_timeouts(bool shorten) { dying = shorten; }

bool Mutex::try_lock() {
  std::uint32_t expected = kFree;
  return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
}

bool Mutex::try_lock_for(std::int64_t nanos) {
  if (try_lock()) return true;
  if (nanos <= 0) return false;
  Timeout timeout(nanos);
  Timeout while_dying(5 * Timeout::kShortSleep);
  // Sleep for long periods: thousands of waiters that each woke often to check the time would starve the holder.
  const std::int64_t sleep = dying ? Timeout::kShortSleep : std::max(nanos / 30, Timeout::kShortSleep);
  while (state_.exchange(kAwaited, std::memory_order_acquire) != kFree) {
    if (timeout.expired(sleep) || (dying && while_dying.expired())) return false;
    futex_wait(state_, kAwaited, sleep);
  }
  return true;
}

void Mutex::unlock() {
  if (state_.exchange(kFree, std::memory_order_release) == kAwaited) futex_wake(state_, false);
}

void EventCount::advance() {
  count_.fetch_add(1);
  if (sleepers_.load() != 0) futex_wake(count_, true);
}

void EventCount::wait(std::uint32_t seen, std::int64_t timeout) {
  sleepers_.fetch_add(1);
  futex_wait(count_, seen, timeout);
  sleepers_.fetch_sub(1);
}

}  // namespace tacho
