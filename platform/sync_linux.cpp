#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <climits>
#include <initializer_list>

#include "platform/futex.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

// libc's function would unblock the signals that it keeps for itself, and the writer's doorbell is one of them.
void set_mask(int how, const sigset_t& signals, sigset_t* before) {
  syscall(SYS_rt_sigprocmask, how, &signals, before, sizeof(std::uint64_t));
}

}  // namespace

void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, std::int64_t timeout) {
  const timespec limit = as_timespec(timeout);
  syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, expected, &limit);
}

void futex_wake(std::atomic<std::uint32_t>& word, bool all) {
  syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, all ? INT_MAX : 1);
}

void sleep_for(std::int64_t nanos) {
  std::atomic<std::uint32_t> never = 0;
  futex_wait(never, 0, nanos);
}

std::uint32_t current_tid() { return static_cast<std::uint32_t>(syscall(SYS_gettid)); }

bool other_threads_are_gone() { return false; }

SignalsBlocked::SignalsBlocked() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS}) sigdelset(&blocked, fault);
  set_mask(SIG_BLOCK, blocked, &before_);
}

SignalsBlocked::~SignalsBlocked() { set_mask(SIG_SETMASK, before_, nullptr); }

bool SignalsBlocked::was_blocked(int signal) const { return sigismember(&before_, signal) == 1; }

}  // namespace tacho
