// Counts the instructions of a scope by stepping through it in a child.
#include <tacho/tacho.hpp>

#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "platform/clock.hpp"
#include "tests/programs/scenario.hpp"

namespace {

__attribute__((noinline)) void no_scope(long /*number*/) { asm volatile(""); }
__attribute__((noinline)) void plain_scope(long /*number*/) { TRACE_SCOPE("plain"); }
__attribute__((noinline)) void scope_with_arguments(long number) {
  TRACE_SCOPE("arguments", "a", number, "b", number + 1);
}

constexpr std::array kMeasured = {no_scope, plain_scope, scope_with_arguments};
constexpr long kRounds = 20;
// Beyond this many it is in the slow path, which takes longer to step through than a time base lasts.
constexpr long kMostSteps = 500;

// The child's counter just before it stops to be stepped.
volatile std::uint64_t counter_at_stop = 0;

// Stepping is slow, and after half a millisecond a thread compares its counter with the OS's clock. So the
// child's counter is made to stand still, if the step has read it.
void hold_counter([[maybe_unused]] pid_t child) {
#ifdef __x86_64__
  constexpr long kRdtsc = 0x310f;
  user_regs_struct registers{};
  ptrace(PTRACE_GETREGS, child, nullptr, &registers);
  if ((ptrace(PTRACE_PEEKTEXT, child, registers.rip - 2, nullptr) & 0xffff) != kRdtsc) return;
  const auto counter = static_cast<std::uint64_t>(ptrace(PTRACE_PEEKDATA, child, &counter_at_stop, nullptr));
  registers.rax = counter & 0xffff'ffff;
  registers.rdx = counter >> 32;
  ptrace(PTRACE_SETREGS, child, nullptr, &registers);
#endif
}

// It stops before and after each measured call.
[[noreturn]] void be_stepped() {
  // The time base that a young recording hands out does not last through the stepping.
  plain_scope(0);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(1);
  for (long round = 0; round < kRounds; ++round) {
    for (void (*volatile function)(long) : kMeasured) {
      function(round);
      counter_at_stop = tacho::read_counter();
      std::raise(SIGSTOP);
      function(round);
      std::raise(SIGSTOP);
    }
  }
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

// Lets the child go on until it stops itself or ends, by single steps at first, and returns how many it took.
long advance(pid_t child, long most_steps, int& status) {
  long steps = 0;
  do {
    if (steps > 0) hold_counter(child);
    ptrace(steps++ < most_steps ? PTRACE_SINGLESTEP : PTRACE_CONT, child, nullptr, nullptr);
  } while (waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == SIGTRAP);
  return steps;
}

}  // namespace

// Prints the fewest that a plain scope added, and a scope with two integers.
SCENARIO(instructions) {
  const pid_t child = fork();
  if (child == 0) be_stepped();
  int status = 0;
  if (waitpid(child, &status, 0) != child || !WIFSTOPPED(status)) return 1;

  std::array<long, kMeasured.size()> fewest{};
  fewest.fill(kMostSteps);
  for (long round = 0; round < kRounds; ++round) {
    for (long& steps : fewest) {
      steps = std::min(steps, advance(child, kMostSteps, status));
      advance(child, 0, status);
    }
  }
  if (status != 0) return 1;
  scenario::say(std::to_string(fewest[1] - fewest[0]) + " " + std::to_string(fewest[2] - fewest[0]));
  return 0;
}
