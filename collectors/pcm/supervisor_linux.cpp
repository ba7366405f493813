// The supervisor is a clone of the program, whose other threads may have held any lock. So it makes only system calls.
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "collectors/pcm/supervisor.hpp"
#include "platform/file.hpp"
#include "platform/libc.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

constexpr int kKeptDescriptor = 3;
constexpr int kCannotRun = 127;
constexpr std::uint64_t kAllSignals = ~0ULL;
constexpr std::uint64_t kNoSignals = 0;
constexpr std::uint64_t kWatchedSignals = 1ULL << (SIGTERM - 1) | 1ULL << (SIGCHLD - 1) | 1ULL << (SIGHUP - 1);

void set_disposition(int signal, void (*disposition)(int)) {
  const std::array<void (*)(int), 4> action = {disposition};  // the kernel's sigaction starts with it
  syscall(SYS_rt_sigaction, signal, &action, nullptr, sizeof kAllSignals);
}

int print_error(std::string_view what) {
  const Message line = Message::of("cannot ", what, ": ", Errno{errno}, '\n');
  syscall(SYS_write, STDERR_FILENO, line.c_str(), line.view().size());
  return kCannotRun;
}

// The helper's standard input is /dev/null, so any question that it asks gets the answer no.
bool arrange_descriptors(const SupervisorPlan& plan) {
  File input = File::open("/dev/null", File::Access::read);
  std::array wanted = {input ? input.release() : plan.output, plan.output, plan.errors, plan.kept};
  for (int& descriptor : wanted) {
    descriptor = static_cast<int>(syscall(SYS_fcntl, descriptor, F_DUPFD, kKeptDescriptor + 1));
  }
  for (int number = 0; const int descriptor : wanted) {
    if (syscall(SYS_dup3, descriptor, number, number == kKeptDescriptor ? O_CLOEXEC : 0) < 0) return false;
    ++number;
  }
  if (syscall(kCloseRangeCall, kKeptDescriptor + 1, ~0U, 0) == 0) return true;
  for (std::size_t number = std::min<std::size_t>(descriptor_limit(), 1 << 20); number > kKeptDescriptor; --number) {
    syscall(SYS_close, number);
  }
  return true;
}

int become_helper(const SupervisorPlan& plan, long supervisor) {
  syscall(SYS_setpgid, 0, 0);
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGTERM);
  if (syscall(SYS_getppid) != supervisor) return kCannotRun;
  // Ignore SIGPIPE: a helper may print before it cleans up, and by then the pipe may have no reader.
  set_disposition(SIGPIPE, SIG_IGN);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &kNoSignals, nullptr, sizeof kNoSignals);
  syscall(SYS_execve, plan.arguments[0], plan.arguments.data(), plan.environment.data());
  return print_error("execute it");
}

struct AddressRange {
  std::uintptr_t start;
  std::uintptr_t end;
  bool stays_mapped;  // so that the kernel can still write to the thread's rseq area, wherever that is
};

// The kernel joins neighbouring mappings, so a large allocation may be in one with the stack or the thread's storage.
// `needed` is in rising order, and `into` has room for one range more.
AddressRange* add_all_but(std::span<const std::uintptr_t> needed, AddressRange whole, AddressRange* into) {
  constexpr std::uintptr_t kMargin = 1 << 20;
  AddressRange rest = whole;
  for (const std::uintptr_t address : needed) {
    if (address < whole.start || address >= whole.end) continue;
    const std::uintptr_t around = address / kMargin * kMargin;
    if (around > rest.start + kMargin) *into++ = {rest.start, around - kMargin, true};
    rest = {around + 2 * kMargin, whole.end, true};
  }
  if (rest.start < rest.end) *into++ = rest;
  return into;
}

// Lists all memory except the modules, this stack and this thread's storage. If the supervisor kept it, each page that
// the program changed would exist twice. Returns the end of the list, which may be incomplete.
AddressRange* list_unneeded_memory(std::span<AddressRange> into) {
  std::array needed = {reinterpret_cast<std::uintptr_t>(__builtin_frame_address(0)),
                       reinterpret_cast<std::uintptr_t>(&errno), std::uintptr_t{pthread_self()}};
  std::ranges::sort(needed);
  const File maps = File::open("/proc/self/maps", File::Access::read);
  std::array<std::uint8_t, 8192> buffer{};
  AddressRange* end = into.data();
  for (std::uint64_t offset = 0, before = 1; std::exchange(before, offset) != offset;) {
    std::string_view text(reinterpret_cast<const char*>(buffer.data()), maps.read_at(offset, buffer));
    text = text.substr(0, text.rfind('\n') + 1);
    offset += text.size();
    while (!text.empty() && end + needed.size() < into.data() + into.size()) {
      std::string_view line = take_until(text, "\n");
      AddressRange range{};
      if (!parse_number(take_until(line, "-"), range.start, 16) || !parse_number(take_until(line, " "), range.end, 16))
        continue;
      const std::string_view access = take_until(line, " ");
      const bool is_module = access.ends_with('p') && line.find('/') != std::string_view::npos;
      if (!is_module && access.find('x') == std::string_view::npos) end = add_all_but(needed, range, end);
    }
  }
  return end;
}

// This also unmaps a sanitizer's memory, so from here on nothing is called but syscall().
__attribute__((noinline, no_sanitize("address", "thread", "undefined"))) void supervise(
    long helper, long program, const AddressRange* unneeded, const AddressRange* unneeded_end) {
  for (; unneeded != unneeded_end; ++unneeded) {
    syscall(unneeded->stays_mapped ? SYS_madvise : SYS_munmap, unneeded->start, unneeded->end - unneeded->start,
            MADV_DONTNEED);
  }

  constexpr long kStep = 20 * kMillisecond;
  const auto signals = static_cast<int>(syscall(SYS_signalfd4, -1, &kWatchedSignals, sizeof kAllSignals, SFD_NONBLOCK));
  siginfo_t ended;
  ended.si_pid = 0;
  for (long steps_left = -1; steps_left != 0;) {
    // When the program calls exec(), the pipe loses its reader, and poll() reports an error on it.
    pollfd polled[2] = {{signals, POLLIN, 0}, {steps_left < 0 ? STDOUT_FILENO : -1, 0, 0}};
    timespec timeout = {0, steps_left < 0 ? 10 * kStep : kStep};
    syscall(SYS_ppoll, polled, 2, &timeout, nullptr, 0);
    signalfd_siginfo signal;
    const bool asked = syscall(SYS_read, signals, &signal, sizeof signal) > 0 && signal.ssi_signo == SIGTERM;
    // WNOWAIT leaves the helper a zombie, so that its process group's id cannot be reused yet.
    if (syscall(SYS_waitid, P_PID, helper, &ended, WEXITED | WNOHANG | WNOWAIT, nullptr) != 0 || ended.si_pid != 0)
      break;
    if (steps_left > 0) {
      --steps_left;
    } else if (asked || polled[1].revents != 0 || syscall(SYS_getppid) != program) {
      syscall(SYS_kill, -helper, SIGTERM);
      steps_left = SupervisorPlan::kGrace / kStep;
    }
  }
  syscall(SYS_kill, -helper, SIGKILL);
  syscall(SYS_kill, helper, SIGKILL);
  int status = 0;
  syscall(SYS_wait4, helper, &status, 0, nullptr);
  while (syscall(SYS_wait4, -helper, nullptr, 0, nullptr) > 0) {
  }
  syscall(SYS_exit_group, WIFSIGNALED(status) ? SupervisorPlan::kSignalled + WTERMSIG(status) : WEXITSTATUS(status));
}

int run_supervisor(void* argument) {
  const SupervisorPlan& plan = *static_cast<const SupervisorPlan*>(argument);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &kAllSignals, nullptr, sizeof kAllSignals);
  for (int signal = 1; signal < NSIG; ++signal) set_disposition(signal, SIG_DFL);
  // A new session keeps the terminal's signals, and a kill of the program's group, from reaching the supervisor.
  syscall(SYS_setsid);
  syscall(SYS_prctl, PR_SET_NAME, "tacho-minder");
  syscall(SYS_prctl, PR_SET_CHILD_SUBREAPER, 1);
  // SIGHUP only prompts a check of the parent, since it also comes when just the thread that started us ends.
  syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGHUP);
  if (!arrange_descriptors(plan)) return kCannotRun;

  const long supervisor = syscall(SYS_getpid);
  const long helper = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
  if (helper < 0) return print_error("make a process");
  if (helper == 0) return become_helper(plan, supervisor);
  syscall(SYS_setpgid, helper, helper);
  syscall(SYS_chdir, "/");

  std::array<AddressRange, 8192> unneeded;  // NOLINT(*-member-init): only the first few are used
  supervise(helper, plan.program_pid, unneeded.data(), list_unneeded_memory(unneeded));
  return 0;
}

}  // namespace

int start_supervisor(SupervisorPlan& plan) {
  return clone(run_supervisor, plan.stack.data() + plan.stack.size(), 0, &plan);
}

}  // namespace tacho
