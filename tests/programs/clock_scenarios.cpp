// A thread whose CPU counter is wrong. Its reads of the counter trap, and its parent answers them.
#ifdef __x86_64__
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <tacho/tacho.hpp>
#include <thread>

#include "platform/clock.hpp"
#include "tests/programs/scenario.hpp"

namespace {

// What the parent adds to the child's counter.
volatile long skew = 0;

// With `hops`, the skew comes and goes as if the thread moved between two CPUs. Otherwise it comes once.
[[noreturn]] void take_naps(long ticks, bool hops) {
  if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(1);
  TRACE_INSTANT("start");
  prctl(PR_SET_TSC, PR_TSC_SIGSEGV);
  for (int nap = 0; nap < 30; ++nap) {
    TRACE_SCOPE("nap");
    if (nap >= 10) skew = hops && nap % 2 != 0 ? 0 : ticks;
    std::this_thread::sleep_for(std::chrono::milliseconds(6));
  }
  prctl(PR_SET_TSC, PR_TSC_ENABLE);
  tacho::stop();
  _exit(0);
}

// Does the work of the rdtsc or rdtscp at which the child has stopped. The OS's clock, in the vDSO, gets the truth.
bool answer(pid_t child) {
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, child, nullptr, &registers);
  const long code = ptrace(PTRACE_PEEKTEXT, child, registers.rip, nullptr);
  const bool is_rdtscp = (code & 0xff'ffff) == 0xf9'010f;
  if (!is_rdtscp && (code & 0xffff) != 0x310f) return false;
  const bool in_vdso = registers.rip - getauxval(AT_SYSINFO_EHDR) < 0x2000;
  const long error = in_vdso ? 0 : ptrace(PTRACE_PEEKDATA, child, &skew, nullptr);
  const std::uint64_t counter = tacho::read_counter() + static_cast<std::uint64_t>(error);
  registers.rax = counter & 0xffff'ffff;
  registers.rdx = counter >> 32;
  if (is_rdtscp) registers.rcx = 0;
  registers.rip += is_rdtscp ? 3 : 2;
  return ptrace(PTRACE_SETREGS, child, nullptr, &registers) == 0;
}

}  // namespace

// The arguments are "core" or "step", and the skew in ticks.
SCENARIO(skewed_counter) {
  const pid_t child = fork();
  if (child == 0) take_naps(std::stol(arguments.at(1)), arguments.at(0) == "core");
  int status = 0;
  while (waitpid(child, &status, 0) == child && WIFSTOPPED(status)) {
    const long signal = WSTOPSIG(status) == SIGSEGV && answer(child) ? 0 : WSTOPSIG(status);
    ptrace(PTRACE_CONT, child, nullptr, signal);
  }
  return status == 0 ? 0 : 1;
}
#endif
