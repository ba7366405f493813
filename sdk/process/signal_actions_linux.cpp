#include <algorithm>
#include <array>
#include <new>
#include <optional>

#include "platform/process.hpp"
#include "sdk/process/memory_owner.hpp"
#include "sdk/process/signal_actions.hpp"
#include "sdk/session/lanes.hpp"

namespace tacho {
namespace {

constexpr Nanos kLockTimeout = kSecond;

struct Watched {
  int number;
  bool fault;
  bool installed = false;  // the kernel calls our handler, or a handler that may call ours
  Versioned<SignalAction> program{};
};

constinit std::array<Watched, 11> watched = {{{SIGSEGV, true},
                                              {SIGBUS, true},
                                              {SIGILL, true},
                                              {SIGFPE, true},
                                              {SIGABRT, true},
                                              {SIGTRAP, true},
                                              {SIGSYS, true},
                                              {SIGINT, false},
                                              {SIGTERM, false},
                                              {SIGHUP, false},
                                              {SIGQUIT, false}}};

constinit std::atomic<SignalHandler> our_handler = nullptr;
constinit Mutex mutex;                                  // for changes to `watched`; takes no other lock
constinit std::atomic<std::uint32_t> mutex_pid = 0;     // the process that may use `mutex`; a forked child resets both
constinit std::atomic<std::uint32_t> watching_pid = 0;  // 0 while nothing records; publishes nothing

// While one of these lives, the thread's own calls of sigaction() go straight to libc.
class ChangingActions : ReentryGuard {
 public:
  ChangingActions() {
    if (is_child_of_vfork()) return;
    if (mutex_pid.exchange(current_pid()) != current_pid()) new (&mutex) Mutex;
    held_.emplace(mutex, kLockTimeout);
  }

  // False in a child of vfork(), which has actions of its own but shares `watched` with its parent.
  [[nodiscard]] bool is_watching() const { return held_ && watching_pid == current_pid(); }

 private:
  std::optional<TimedLock> held_;
};

Watched* find(int number) {
  auto* const found = std::ranges::find(watched, number, &Watched::number);
  return found != watched.end() ? found : nullptr;
}

SignalAction kernel_action(int number) {
  SignalAction action{};
  sigaction(number, nullptr, &action);
  return action;
}

bool is_ours(const SignalAction& action) { return action.sa_sigaction == our_handler; }

// If the program has a handler, ours is installed with the same flags and mask.
void install(Watched& signal, const SignalAction& program) {
  signal.program.store(program);
  SignalAction ours = program;
  if (program.sa_handler == SIG_DFL) {
    sigfillset(&ours.sa_mask);
    ours.sa_flags = SA_ONSTACK | SA_RESTART;
  }
  ours.sa_flags = (ours.sa_flags | SA_SIGINFO) & static_cast<int>(~SA_RESETHAND);
  ours.sa_sigaction = our_handler;
  signal.installed = sigaction(signal.number, &ours, nullptr) == 0;
}

void watch(Watched& signal) {
  const SignalAction current = kernel_action(signal.number);
  const bool by_default = current.sa_handler == SIG_DFL;
  // An ignored signal must stay ignored across exec. A handler that was installed over ours may chain to ours, so ours
  // must not chain to it. Pid 1 ignores SIGTERM and the like unless it has a handler.
  if (is_ours(current) || current.sa_handler == SIG_IGN || (signal.installed && !by_default)) return;
  if (signal.fault || (by_default && current_pid() != 1)) install(signal, current);
}

// Returns whether our handler was on top, and so has been replaced.
bool restore_program_action(const Watched& signal) {
  const SignalAction program = signal.program.load();
  return is_ours(kernel_action(signal.number)) && sigaction(signal.number, &program, nullptr) == 0;
}

void unwatch(Watched& signal) {
  if (restore_program_action(signal)) signal.installed = false;
}

}  // namespace

void call_with_program_action(int signal, void (*call)(const void*), const void* argument) {
  Watched* const entry = find(signal);
  if (entry == nullptr || watching_pid == 0 || current_lane == &inside_lane) return call(argument);

  int error = errno;
  {
    const ChangingActions changing;
    changing.is_watching() ? unwatch(*entry) : static_cast<void>(restore_program_action(*entry));
    errno = error;
    call(argument);
    error = errno;
    if (changing.is_watching()) watch(*entry);
  }
  errno = error;
}

SignalAction program_action(int signal) { return find(signal)->program.load(); }

bool is_fault(int signal) { return find(signal)->fault; }

// The default action does not count: a forked child removes our handler when it first enters the library.
bool has_handler_over_ours(int signal) {
  const ChangingActions changing;
  const SignalAction action = kernel_action(signal);
  return !is_ours(action) && action.sa_handler != SIG_DFL;
}

void reset_program_action(int signal) {
  const ChangingActions changing;
  changing.is_watching() ? install(*find(signal), {}) : restore_default_action(signal);
}

void notice_default_action(int signal) {
  const ChangingActions changing;
  if (changing.is_watching() && kernel_action(signal).sa_handler == SIG_DFL) install(*find(signal), {});
}

void restore_default_action(int signal) {
  const ReentryGuard guard;
  const SignalAction by_default{};
  sigaction(signal, &by_default, nullptr);
}

void watch_signals(SignalHandler handler) {
  our_handler = handler;
  const ChangingActions changing;
  watching_pid = current_pid();
  std::ranges::for_each(watched, watch);
}

void unwatch_signals() {
  const ChangingActions changing;
  watching_pid = 0;
  std::ranges::for_each(watched, unwatch);
}

}  // namespace tacho
