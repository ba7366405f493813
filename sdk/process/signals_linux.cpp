// The handler for the signals that end a process. Everything that it reaches is async-signal-safe, and waits for other
// threads only for a bounded time.
#include <sys/syscall.h>
#include <unistd.h>

#include "platform/compiler.hpp"
#include "platform/signal_stack.hpp"
#include "sdk/process/forks.hpp"
#include "sdk/process/large_signal_stack.hpp"
#include "sdk/process/libc_wrappers.hpp"
#include "sdk/process/signal_actions.hpp"
#include "sdk/process/signals.hpp"

namespace tacho {
namespace {

// Stack space for Tacho's work, the program's handler, and a SIGABRT's frame in case that handler aborts.
constexpr std::size_t kHandlerStackBytes = 24 << 10;

// What the kernel gave the handler.
struct Delivery {
  int number;
  siginfo_t* info;
  void* context;
};

// Resends the signal with its siginfo. It stays pending until the handler returns, so a core file shows the fault.
void die(const Fault& fault, siginfo_t* info) {
  const int number = fault.signal;
  // After sigsuspend() and similar calls, the mask that is restored on return may block the signal.
  if (fault.context != nullptr) sigdelset(&static_cast<ucontext_t*>(fault.context)->uc_sigmask, number);
  sigset_t just_this;
  sigemptyset(&just_this);
  sigaddset(&just_this, number);
  pthread_sigmask(SIG_BLOCK, &just_this, nullptr);
  restore_default_action(number);
  if (info == nullptr || syscall(SYS_rt_tgsigqueueinfo, getpid(), current_tid(), number, info) != 0) raise(number);
}

void finish_and_die(const Fault& fault, siginfo_t* info) {
  {
    const EntryGuard guard;
    if (Session* session = retain_session_in_handler()) {
      announce_death(fault.tid);
      session->crash.write(fault, Finality::fatal);
      finish_before_death(*session);
    }
  }
  die(fault, info);
}

void call_program_handler(const SignalAction& action, const Fault& fault, siginfo_t* info) {
  if ((action.sa_flags & SA_RESETHAND) != 0) reset_program_action(fault.signal);
  const void* const frame = __builtin_frame_address(0);
  const auto with_session = [](const auto& act) {
    // A fault inside the library may happen while it holds any of its locks.
    const EntryGuard guard;
    if (!guard.nested()) visit_and_release(retain_session_in_handler(), act);
  };
  with_session([&](Session& session) {
    session.crash.write(fault, Finality::undecided);
    if ((action.sa_flags & SA_NODEFER) != 0) session.crash.set_handler_frame(frame);
    session.writer.suspend_for_crash_handler();
  });
  // If the handler jumps out, the thread's next event takes the slow path, and withdraws the note.
  if (current_lane->thread != nullptr) current_lane->window = 0;

  if ((action.sa_flags & SA_SIGINFO) != 0) {
    action.sa_sigaction(fault.signal, info, fault.context);
  } else {
    action.sa_handler(fault.signal);
  }

  // A handler that gives up restores the default action and lets the signal recur, which must reach us first. abort()
  // restores the default without going through our wrapper.
  notice_default_action(fault.signal);
  if (program_action(fault.signal).sa_handler != SIG_DFL && fault.signal != SIGABRT)
    with_session([](Session& session) { session.crash.clear(); });
}

std::optional<std::uint64_t> address_in(const siginfo_t* info) {
  const bool has_one = info != nullptr && info->si_code > 0 && info->si_code != SI_KERNEL;
  return has_one ? std::optional(reinterpret_cast<std::uint64_t>(info->si_addr)) : std::nullopt;
}

TACHO_NEVER_INLINE void dispatch(const void* delivery) {
  if (current_lane != &inside_lane) notice_fork();
  const auto [number, info, context] = *static_cast<const Delivery*>(delivery);
  const Fault fault{number, info != nullptr ? info->si_code : 0, address_in(info), current_tid(), context};
  if (const SignalAction action = program_action(number); action.sa_handler != SIG_DFL) {
    return call_program_handler(action, fault, info);
  }

  // If another handler has chained to ours, it would have found SIG_DFL without Tacho and called nothing, so we return.
  // So does pid 1, which the kernel does not let a sent signal kill.
  const ErrnoKept kept;
  const bool by_kernel = is_fault(number) && info != nullptr && info->si_code > 0;
  if ((!is_fault(number) && has_handler_over_ours(number)) || (getpid() == 1 && !by_kernel)) return;
  finish_and_die(fault, info);
}

void handle_signal(int signal, siginfo_t* info, void* context) {
  leave_stack_walk_if_inside();
  const Delivery delivery{signal, info, context};
  if (is_short_of_signal_stack(kHandlerStackBytes)) return call_on_large_signal_stack(dispatch, &delivery);
  dispatch(&delivery);
}

}  // namespace

void install_signal_handlers() {
  prepare_stack_walk();
  signal_action_hook = [](int signal, void (*call)(const void*), const void* argument) {
    if (current_lane != &inside_lane) notice_fork();
    call_with_program_action(signal, call, argument);
  };
  watch_signals(handle_signal);
}

void remove_signal_handlers() { unwatch_signals(); }

}  // namespace tacho
