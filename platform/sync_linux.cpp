#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <initializer_list>
#include <utility>

#include "platform/clock.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

constinit std::atomic<bool> dying = false;

void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, std::int64_t patience) {
  const timespec limit = as_timespec(patience);
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, &limit);
}

void futex_wake(std::atomic<std::uint32_t>& word, int threads) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, threads);
}

// libc's function would unblock the signals that it keeps for itself, and the writer's doorbell is one of them.
void set_mask(int how, const sigset_t& signals, sigset_t* before) {
  syscall(SYS_rt_sigprocmask, how, &signals, before, sizeof(std::uint64_t));
}

}  // namespace

void sleep_for(std::int64_t nanos) {
  std::atomic<std::uint32_t> never = 0;
  futex_wait(never, 0, nanos);
}

std::uint32_t current_tid() { return static_cast<std::uint32_t>(syscall(SYS_gettid)); }

SignalsBlocked::SignalsBlocked() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
  set_mask(SIG_BLOCK, blocked, &before_);
}

SignalsBlocked::~SignalsBlocked() { set_mask(SIG_SETMASK, before_, nullptr); }

Patience::Patience(std::int64_t nanos) : left_(nanos), last_look_(monotonic_now()) {}

bool Patience::spent(std::int64_t slept) {
  const std::int64_t now = monotonic_now();
  left_ -= std::min(now - std::exchange(last_look_, now), slept);
  return left_ <= 0;
}

void set_impatient(bool impatient) { dying = impatient; }

bool Mutex::try_lock() {
  std::uint32_t expected = kFree;
  return state_.compare_exchange_strong(expected, kHeld, std::memory_order_acquire);
}

bool Mutex::try_lock_for(std::int64_t nanos) {
  if (try_lock()) return true;
  if (nanos <= 0) return false;
  Patience patience(nanos);
  Patience while_dying(5 * Patience::kShortSleep);
  // Thousands of threads that each woke often to look at the time would starve the holder.
  const std::int64_t sleep = dying ? Patience::kShortSleep : std::max(nanos / 30, Patience::kShortSleep);
  while (state_.exchange(kAwaited, std::memory_order_acquire) != kFree) {
    if (patience.spent(sleep) || (dying && while_dying.spent())) return false;
    futex_wait(state_, kAwaited, sleep);
  }
  return true;
}

void Mutex::unlock() {
  if (state_.exchange(kFree, std::memory_order_release) == kAwaited) futex_wake(state_, 1);
}

void Progress::advance() {
  count_.fetch_add(1);
  if (sleepers_.load() != 0) futex_wake(count_, INT_MAX);
}

void Progress::wait(std::uint32_t seen, std::int64_t patience) {
  sleepers_.fetch_add(1);
  futex_wait(count_, seen, patience);
  sleepers_.fetch_sub(1);
}

}  // namespace tacho
