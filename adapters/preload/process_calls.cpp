// Wrappers of the calls that create or end a process, or that need it to have only the program's own threads.
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "adapters/preload/activation.hpp"
#include "adapters/preload/interpose.hpp"
#include "adapters/preload/settings.hpp"

extern "C" void* __libc_calloc(std::size_t count, std::size_t size) noexcept;

// The recording library is linked with --wrap=secure_getenv, so this is where it reads its settings.
extern "C" const char* __wrap_secure_getenv(const char* name) { return tacho::preload::saved_setting(name); }

namespace tacho::preload {
namespace {

// Creating a thread allocates, and only the C library's allocator is sure to work in the child of any fork().
Word create_process(const Call& call) {
  const Word result = call();
  if (static_cast<int>(result) == 0 && &calloc == &__libc_calloc) {
    const int saved_errno = errno;
    watch_forked_child();
    errno = saved_errno;
  }
  return result;
}

// The kernel counts a thread for a moment after it has been joined, so the call gets a few tries.
Word call_without_threads(const Call& call) {
  constexpr timespec kPause{.tv_sec = 0, .tv_nsec = 1'000'000};
  const int saved_errno = errno;
  for (int tries = end_own_threads(false) ? 50 : 0;; --tries) {
    const Word result = call();
    if (static_cast<int>(result) == 0 || errno != EINVAL || tries == 0) return result;
    syscall(SYS_nanosleep, &kPause, nullptr);
    errno = saved_errno;
  }
}

Word unshare_resources(const Call& call) {
  constexpr int kNeedOneThread = CLONE_NEWUSER | CLONE_THREAD | CLONE_SIGHAND | CLONE_VM;
  return (call.integer(0) & kNeedOneThread) != 0 ? call_without_threads(call) : call();
}

Word enter_namespace(const Call& call) {
  constexpr int kNewTime = 0x80;  // CLONE_NEWTIME, which older headers lack
  constexpr int kNeedOneThread = CLONE_NEWUSER | CLONE_NEWNS | kNewTime;
  return call.integer(1) == 0 || (call.integer(1) & kNeedOneThread) != 0 ? call_without_threads(call) : call();
}

// Capabilities belong to a thread. If only the program's thread kept them across setuid(), a later setgid() would fail
// in Tacho's threads alone, and glibc aborts on that. Strict seccomp allows none of the calls that recording makes.
Word control_process(const Call& call) {
  const int option = call.integer(0);
  if ((option == PR_SET_KEEPCAPS || option == PR_SET_SECUREBITS) && call.arguments[1] != 0) end_own_threads(false);
  if (option == PR_SET_SECCOMP && call.arguments[1] == SECCOMP_MODE_STRICT) end_own_threads(true);
  return call();
}

// The buffer outlives _exit(), but the last samples and calls have not reached it yet, so flush. Do not flush inside a
// fault's handler, since the writer sleeps during one.
Word exit_at_once(const Call& call) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  const auto is_blocked = [&](int signal) { return sigismember(&blocked, signal) == 1; };
  if (std::ranges::none_of(std::array{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}, is_blocked)) flush_recording();
  return call();
}

}  // namespace

TACHO_WRAP(_exit, exit_at_once)
TACHO_WRAP(_Exit, exit_at_once)
TACHO_WRAP(fork, create_process)
TACHO_WRAP(daemon, create_process)
TACHO_WRAP(unshare, unshare_resources)
TACHO_WRAP(setns, enter_namespace)
TACHO_WRAP(prctl, control_process)

// Every version of Tacho asks for this variable as it is loaded, however it was linked and whatever it exports.
TACHO_WRAP(secure_getenv, [](const Call& call) {
  if (std::strcmp(call.pointer<const char>(0), "TACHO_TRACE") == 0) yield_to_program();
  return call();
})

}  // namespace tacho::preload
