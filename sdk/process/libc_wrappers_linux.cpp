#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>

#include "platform/libc.hpp"
#include "sdk/process/libc_wrappers.hpp"

// A static program reaches libc's own functions by other names. musl has fewer of them, and only its archive has this.
#ifdef __GLIBC__
extern "C" int __sigaction(int signal, const struct sigaction* action, struct sigaction* old) noexcept;
#else
extern "C" [[gnu::weak]] int __sigaction(int signal, const struct sigaction* action, struct sigaction* old);
constexpr auto ssignal = bsd_signal;
constexpr auto sysv_signal = bsd_signal;
#endif

namespace tacho {

constinit std::atomic<SignalActionHook> signal_action_hook = nullptr;
constinit std::atomic<SignalStackHook> signal_stack_hook = nullptr;
constinit std::atomic<LockAllHook> lock_all_hook = nullptr;

namespace {

// The definition that the program would have called without Tacho: libc's, or a sanitizer's.
template <class Function>
struct Wrapped {
  Function* get() {
    if (next == nullptr) {
      void* const found = dlsym(RTLD_NEXT, name);
      next = found != nullptr ? reinterpret_cast<Function*>(found) : in_static_program;
    }
    return next;
  }

  const char* name;
  Function* in_static_program;  // the same function under another name
  std::atomic<Function*> next = nullptr;
};

using SetHandler = sighandler_t(int, sighandler_t);

int set_signal_stack_directly(const stack_t* stack, stack_t* old) {
  return static_cast<int>(syscall(SYS_sigaltstack, stack, old));
}
int lock_all_directly(int flags) { return static_cast<int>(syscall(SYS_mlockall, flags)); }

constinit Wrapped<int(int, const struct sigaction*, struct sigaction*)> wrapped_sigaction{"sigaction", __sigaction};
constinit Wrapped<SetHandler> wrapped_signal{"signal", ssignal};
constinit Wrapped<SetHandler> wrapped_sysv_signal{"__sysv_signal", sysv_signal};
constinit Wrapped<int(const stack_t*, stack_t*)> wrapped_sigaltstack{"sigaltstack", set_signal_stack_directly};
constinit Wrapped<int(int)> wrapped_mlockall{"mlockall", lock_all_directly};

// dlsym() is not safe in a signal handler, which may call these wrappers, so look the functions up at load time.
__attribute__((constructor(101))) void find_wrapped_functions() {
  wrapped_sigaction.get();
  wrapped_signal.get();
  wrapped_sysv_signal.get();
  wrapped_sigaltstack.get();
}

template <class Function, class... Arguments>
auto call_through_hook(Wrapped<Function>& wrapped, int signal, Arguments... arguments) {
  const SignalActionHook hook = signal_action_hook;
  if (hook == nullptr) return wrapped.get()(signal, arguments...);
  decltype(wrapped.get()(signal, arguments...)) result{};
  const auto call = [&] { result = wrapped.get()(signal, arguments...); };
  hook(
      signal, [](const void* erased) { (*static_cast<decltype(&call)>(erased))(); }, &call);
  return result;
}

}  // namespace
}  // namespace tacho

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's parameters have reserved names
#define TACHO_WRAPPER extern "C" __attribute__((weak, visibility("default")))

TACHO_WRAPPER int sigaction(int signal, const struct sigaction* action,
                            struct sigaction* old) noexcept(tacho::kHasGlibc) {
  return tacho::call_through_hook(tacho::wrapped_sigaction, signal, action, old);
}

TACHO_WRAPPER sighandler_t signal(int signal, sighandler_t handler) noexcept(tacho::kHasGlibc) {
  return tacho::call_through_hook(tacho::wrapped_signal, signal, handler);
}

// This is what signal() means in strict ISO C.
TACHO_WRAPPER sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept(tacho::kHasGlibc) {
  return tacho::call_through_hook(tacho::wrapped_sysv_signal, signal, handler);
}

TACHO_WRAPPER int sigaltstack(const stack_t* stack, stack_t* old) noexcept(tacho::kHasGlibc) {
  const tacho::SignalStackHook hook = tacho::signal_stack_hook;
  stack_t unwanted{};
  if (hook != nullptr && old == nullptr) old = &unwanted;
  const int result = tacho::wrapped_sigaltstack.get()(stack, old);
  if (hook != nullptr && result == 0) hook(*old, stack != nullptr);
  return result;
}

TACHO_WRAPPER int mlockall(int flags) noexcept(tacho::kHasGlibc) {
  const tacho::LockAllHook hook = tacho::lock_all_hook;
  return hook != nullptr ? hook(flags, tacho::wrapped_mlockall.get()) : tacho::wrapped_mlockall.get()(flags);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
