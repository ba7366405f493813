#include <link.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstdlib>
#include <span>

#include "platform/libc.hpp"
#include "platform/mapping.hpp"
#include "sdk/write/own_threads.hpp"

#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif

extern "C" __attribute__((weak)) std::size_t __sanitizer_get_current_allocated_bytes();

namespace tacho {
namespace {

constexpr std::size_t kStackBytes = 1 << 20;

// An allocation that takes longer than this is waiting for a lock.
constexpr suseconds_t kAllocationMicroseconds = 10'000;

// The code of the module that has replaced libc's allocator. It is empty if none has.
constinit std::atomic<std::uintptr_t> allocator_begin = 0;
constinit std::atomic<std::uintptr_t> allocator_end = 0;

// libc takes a thread's thread-local variables out of its stack.
constinit std::atomic<std::size_t> thread_local_bytes = 0;

int inspect_module(dl_phdr_info* module, std::size_t /*size*/, void* /*unused*/) {
  for (const auto& segment : std::span(module->dlpi_phdr, module->dlpi_phnum)) {
    const std::uintptr_t begin = module->dlpi_addr + segment.p_vaddr;
    const auto holds = [&](auto* function) {
      return segment.p_type == PT_LOAD && reinterpret_cast<std::uintptr_t>(function) - begin < segment.p_memsz;
    };
    if (segment.p_type == PT_TLS) thread_local_bytes += segment.p_memsz + segment.p_align;
    // Neither libc's allocator nor a sanitizer's has trace points. Nobody replaces getloadavg(), so it marks libc.
    if ((holds(&calloc) || holds(&free)) && !holds(&getloadavg) && __sanitizer_get_current_allocated_bytes == nullptr) {
      allocator_begin = begin;
      allocator_end = begin + segment.p_memsz;
    }
  }
  return 0;
}

bool is_called_from_allocators_module() {
  bool found = false;
  if (allocator_end == 0) return found;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* result) {
        const std::uintptr_t address = _Unwind_GetIP(context);
        *static_cast<bool*>(result) = address >= allocator_begin && address < allocator_end;
        return *static_cast<bool*>(result) ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &found);
  return found;
}

[[noreturn]] void allocate_and_exit() {
  const std::array<std::uint64_t, 4> default_action{};
  const std::uint64_t alarm_signal = 1ULL << (SIGALRM - 1);
  const itimerval limit{.it_interval = {}, .it_value = {0, kAllocationMicroseconds}};
  syscall(SYS_rt_sigaction, SIGALRM, &default_action, nullptr, sizeof alarm_signal);
  syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &alarm_signal, nullptr, sizeof alarm_signal);
  if (setitimer(ITIMER_REAL, &limit, nullptr) != 0) _exit(1);
  void* volatile block = std::calloc(20, 16);
  std::free(block);
  _exit(0);
}

// No call tells whether a thread holds a lock of the program's, and a thread that waits for its own lock cannot be
// rescued. So a short-lived copy of the process tries instead. The program sees nothing of it: it runs no fork handler,
// sends no SIGCHLD, and is not found by wait().
bool copy_of_process_can_allocate() {
  const long child = syscall(SYS_clone, 0L, 0L, 0L, 0L, 0L);
  if (child == 0) allocate_and_exit();
  int status = 1;
  return child > 0 && syscall(SYS_wait4, child, &status, __WCLONE, nullptr) == child && status == 0;
}

// Keeps the calling thread's stack out of what mlockall() locks.
void mark_own_stack() {
  constexpr std::size_t kUnusedBytes = kStackBytes - (128 << 10);
  const auto frame = reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0));
  mark_as_ours({reinterpret_cast<std::uint8_t*>(round_up(frame, page_size()) - kUnusedBytes), kUnusedBytes});
}

}  // namespace

void prepare_thread_creation() { dl_iterate_phdr(inspect_module, nullptr); }

bool holds_allocator_lock() { return is_called_from_allocators_module() && !copy_of_process_can_allocate(); }

// The program's defaults for new threads may be a tiny or a huge stack, or that they are detached.
std::optional<ThreadHandle> create_thread(void* (*run)(void*), void* argument) {
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0) return std::nullopt;
  pthread_attr_setstacksize(&attributes, kStackBytes + thread_local_bytes);
  pthread_t thread{};
  const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
  pthread_attr_destroy(&attributes);
  return started ? std::optional(thread) : std::nullopt;
}

std::optional<ThreadHandle> start_writer_thread(void (*run)(void*), void* argument) {
  static constinit std::atomic<void (*)(void*)> body = nullptr;
  body = run;
  return create_thread([](void* passed) -> void* { return body.load()(passed), nullptr; }, argument);
}

void become_writer_thread() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, nullptr);
  prctl(PR_SET_NAME, kWriterThreadName.data());
  mark_own_stack();
  // The writer inherits its creator's policy. Drop a real-time one, which could hold up the program; keep an idle one.
  if (has_real_time_priority()) {
    const sched_param ordinary{};
    syscall(SYS_sched_setscheduler, 0, SCHED_OTHER, &ordinary);
  }
}

bool leave_descriptor_table() {
  if (syscall(kCloseRangeCall, 0U, ~0U, kCloseRangeUnshare) != 0) return false;
  // Occupy descriptors 0 to 2. Otherwise a sanitizer's report on this thread could be written into the trace.
  for (int standard = 0; standard < 3; ++standard) File::open("/", File::Access::read).release();
  return true;
}

void join_thread(ThreadHandle thread) {
  int state = 0;
  pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
  pthread_join(thread, nullptr);
  pthread_setcancelstate(state, nullptr);
}

bool in_signal_handler() {
  bool found = false;
  _Unwind_Backtrace(
      [](_Unwind_Context* context, void* result) {
        int interrupted = 0;
        _Unwind_GetIPInfo(context, &interrupted);
        *static_cast<bool*>(result) = interrupted != 0;
        return interrupted != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &found);
  return found;
}

bool has_real_time_priority() {
  const long policy = syscall(SYS_sched_getscheduler, 0) & ~long{SCHED_RESET_ON_FORK};
  return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}

#if __has_include(<sys/single_threaded.h>)
bool is_single_threaded() { return __libc_single_threaded != 0; }
#else
bool is_single_threaded() { return false; }
#endif

}  // namespace tacho
