// handle() and all that it calls are async-signal-safe, take no lock, and use little stack.
#include <pthread.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <ctime>

#include "collectors/common/own_totals.hpp"
#include "collectors/common/tasks.hpp"
#include "collectors/sampling/sampling_timer.hpp"
#include "platform/clock.hpp"
#include "platform/cpu_set.hpp"
#include "platform/libc.hpp"
#include "platform/signal_stack.hpp"
#include "platform/sync.hpp"

// Defined only in a program that runs under ThreadSanitizer.
extern "C" [[gnu::weak]] void __tsan_init();

namespace tacho {
namespace {

// glibc's own handler ignores this signal if a timer sent it, so a signal that arrives after stop() does no harm.
constexpr int kSignal = kSetxidSignal;

// Several times the samples that come between two drains at the highest kernel tick rate.
constexpr std::size_t kSamplesPerCpu = 128;

// The threads are listed at most this often, and for at most this share of the time.
constexpr Nanos kShortestListingPause = 5 * kMillisecond;
constexpr Nanos kListingPauseFactor = 400;

using Handler = void (*)(int, siginfo_t*, void*);

// The kernel's own form. glibc's sigaction() refuses its reserved signals.
struct KernelAction {
  Handler handler;
  unsigned long flags;
  void (*restorer)();
  std::uint64_t mask;
};

KernelAction exchange_action(const KernelAction* action) {
  KernelAction old{};
  syscall(SYS_rt_sigaction, kSignal, action, &old, sizeof old.mask);
  return old;
}

constinit std::atomic<SamplingTimer*> running = nullptr;  // publishes the timer to the handler
constinit std::atomic<int> handlers_inside = 0;           // the running handlers that may have seen `running`
constinit std::atomic<Handler> earlier_handler = nullptr;
constinit bool installed = false;  // handle() is installed, directly or behind that of another copy of Tacho

#if defined(__x86_64__)
constexpr std::pair kFirstSafeKernel = {5, 10};

Registers registers_in(const mcontext_t& machine) {
  const auto value = [&](int name) { return static_cast<std::uint64_t>(machine.gregs[name]); };
  return {value(REG_RIP), value(REG_RSP), value(REG_RBP)};
}
// The syscall instruction leaves its return address in rcx.
bool returns_from_system_call(const mcontext_t& machine) { return machine.gregs[REG_RCX] == machine.gregs[REG_RIP]; }
#else
constexpr std::pair kFirstSafeKernel = {5, 16};

Registers registers_in(const mcontext_t& machine) {
  return {machine.pc, machine.sp, machine.regs[29], machine.regs[30]};
}
bool returns_from_system_call(const mcontext_t& /*machine*/) { return false; }
#endif

// Before CONFIG_POSIX_CPU_TIMERS_TASK_WORK, the signal could come while a thread was entering a call that sleeps.
bool kernel_is_safe() { return kernel_version() >= kFirstSafeKernel; }

// The kernel takes the thread's signal stack from the context when the handler returns.
std::uint8_t* give_signal_stack(ucontext_t& context) {
  Mapping stack = map_signal_stacks(1);
  if (!stack) return nullptr;
  context.uc_stack = {.ss_sp = stack.data(), .ss_flags = 0, .ss_size = stack.size()};
  return stack.release().data();
}

}  // namespace

void SamplingTimer::take_sample(TimedThread& thread, const siginfo_t& info, ucontext_t& context) {
  if (context.uc_stack.ss_size == 0 && thread.signal_stack == nullptr) thread.signal_stack = give_signal_stack(context);

  samples_.fill([&](TimerSample& sample) {
    sample.time = monotonic_now();
    sample.tid = thread.tid;
    sample.cpu = sched_getcpu();
    sample.in_kernel = returns_from_system_call(context.uc_mcontext);
    sample.periods = 1 + static_cast<std::uint32_t>(info.si_overrun);
    sample.stack.take(registers_in(context.uc_mcontext), thread.tid);
  });
}

void SamplingTimer::handle(int number, siginfo_t* info, void* context) {
  bool is_ours = false;
  if (info->si_code == SI_TIMER) {
    const ErrnoKept kept;
    ++handlers_inside;
    SamplingTimer* timer = running;
    auto* thread = static_cast<TimedThread*>(info->si_value.sival_ptr);
    is_ours = timer != nullptr && !std::less()(thread, timer->threads_.data()) &&
              std::less()(thread, timer->threads_.data() + timer->threads_.size());
    if (is_ours) timer->take_sample(*thread, *info, *static_cast<ucontext_t*>(context));
    --handlers_inside;
  }
  if (!is_ours) earlier_handler.load()(number, info, context);
}

Message SamplingTimer::why_unavailable() {
  if (!kHasGlibc) return Message::of("a timer needs the GNU C library");
  if (__tsan_init != nullptr) return Message::of("a timer's signal would bypass ThreadSanitizer");
  if (!kernel_is_safe()) {
    return Message::of("before Linux ", kFirstSafeKernel.first, '.', kFirstSafeKernel.second,
                       " a timer would interrupt system calls");
  }
  return Message::of(TaskList().next() ? "" : "a timer needs /proc to list the threads");
}

Message SamplingTimer::start(Nanos wanted, const CollectorThread& caller) {
  if (const Message reason = why_unavailable(); !reason.empty()) return reason;
  // glibc has installed its handler by the time that there is a second thread, and never does so again.
  KernelAction action = exchange_action(nullptr);
  if (!caller.is_ours || (action.flags & SA_SIGINFO) == 0) return Message::of("a timer needs Tacho's writer thread");

  if (!samples_.allocate(kSamplesPerCpu * CpuSet::reachable().count())) return Message::of("there is no memory");
  period_ = std::max(wanted, scheduler_tick());

  // Lazy binding takes several KiB of stack at a function's first call, so call the handler's functions here first.
  [[maybe_unused]] const volatile bool bound =
      sched_getcpu() >= 0 && pthread_self() != 0 && getpid() != 0 && getauxval(AT_RANDOM) != 0;
  ucontext_t unused{};
  if (std::uint8_t* stack = give_signal_stack(unused)) Mapping::adopt({stack, page_size() + kSignalStackBytes});

  // A forked child has its parent's count, but none of the threads that were counted.
  if (running.exchange(this) != nullptr) handlers_inside = 0;
  if (!std::exchange(installed, true)) {
    earlier_handler = std::exchange(action.handler, handle);
    action.flags |= SA_ONSTACK | SA_RESTART;
    // Block all signals, so that one of the program's handlers cannot interrupt ours and jump out of it.
    action.mask = ~std::uint64_t{0};
    exchange_action(&action);
  }
  follow_threads();
  return {};
}

void SamplingTimer::add_thread(std::uint32_t tid) {
  const auto unused = std::ranges::find(threads(), 0U, &TimedThread::tid);
  const auto index = static_cast<std::size_t>(unused - threads().begin());
  if (index == threads_.size()) {
    misses_threads_ = true;
    return;
  }
  TimedThread& thread = threads_[index];
  sigevent event = signal_for_thread(kSignal, tid);
  event.sigev_value.sival_ptr = &thread;
  if (syscall(SYS_timer_create, cpu_clock_of(tid), &event, &thread.timer) != 0) {
    misses_threads_ |= errno != EINVAL;  // which means that the thread has ended
    return;
  }
  thread_count_ = std::max(thread_count_, index + 1);
  thread.tid = tid;
  thread.listed = true;
  // The first expiry is after half a period, so that a short thread's count of samples is rounded to the nearest.
  const itimerspec schedule{.it_interval = as_timespec(period_), .it_value = as_timespec(period_ / 2)};
  syscall(SYS_timer_settime, thread.timer, 0, &schedule, nullptr);
}

void SamplingTimer::follow_threads() {
  const Nanos now = monotonic_now();
  if (now < next_listing_ || running != this) return;
  const Nanos started = thread_cpu_time();
  const std::uint32_t writer = current_tid();
  // The list keeps its order, so a thread is usually found just after the one before it.
  std::size_t next = 0;
  TaskList tasks;
  while (const std::optional<Task> task = tasks.next()) {
    std::size_t left = thread_count_;
    while (left > 0 && threads_[next %= thread_count_].tid != task->tid) ++next, --left;
    if (left > 0) threads_[next].listed = true;
    if (left == 0 && task->tid != writer) add_thread(task->tid);
  }
  for (TimedThread& thread : threads()) {
    // The list can skip a thread while others end.
    if (std::exchange(thread.listed, false) || thread.tid == 0 || !has_ended(thread.tid)) continue;
    syscall(SYS_timer_delete, thread.timer);
    if (std::uint8_t* stack = thread.signal_stack.exchange(nullptr))
      Mapping::adopt({stack, page_size() + kSignalStackBytes});
    thread.tid = 0;
  }
  next_listing_ = now + std::max(kShortestListingPause, kListingPauseFactor * (thread_cpu_time() - started));
}

// Only a thread itself can give up its signal stack, so those of living threads stay, and serve a later recording.
bool SamplingTimer::stop() {
  if (running != this) return true;
  for (const TimedThread& thread : threads()) {
    if (thread.tid != 0) syscall(SYS_timer_delete, thread.timer);
  }
  running = nullptr;
  if (KernelAction action = exchange_action(nullptr); action.handler == handle) {
    action.handler = earlier_handler;
    action.mask = 0;
    exchange_action(&action);
    installed = false;
  }
  for (Timeout timeout(kSecond); handlers_inside != 0 && !timeout.expired();) sched_yield();
  return handlers_inside == 0;
}

}  // namespace tacho
