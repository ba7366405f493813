// Counts the instructions of a scope by stepping through it in a child.
#include <tacho/tacho.hpp>

#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <thread>

#include "tests/programs/scenario.hpp"

namespace {

__attribute__((noinline)) void no_scope(long /*number*/) { asm volatile(""); }
__attribute__((noinline)) void plain_scope(long /*number*/) { TRACE_SCOPE("plain"); }
__attribute__((noinline)) void scope_with_arguments(long number) {
  TRACE_SCOPE("arguments", "a", number, "b", number + 1);
}

constexpr std::array kMeasured = {no_scope, plain_scope, scope_with_arguments};

[[noreturn]] void be_stepped(volatile std::size_t& phase) {
  // The time base that a young recording hands out does not last through the stepping.
  for (const auto function : kMeasured) function(0);
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  if (ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) != 0) _exit(1);
  std::raise(SIGSTOP);
  for (long round = 0; round < 8; ++round) {
    for (std::size_t i = 0; i < kMeasured.size(); ++i) {
      void (*volatile function)(long) = kMeasured[i];
      phase = i + 1;
      function(round);
      phase = 0;
    }
  }
  phase = kMeasured.size() + 1;
  std::exit(0);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace

// Prints the fewest that a plain scope added, and a scope with two integers; nothing where ptrace is not allowed.
SCENARIO(instructions) {
  auto& phase =
      *static_cast<volatile std::size_t*>(mmap(nullptr, 8, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  const pid_t child = fork();
  if (child == 0) be_stepped(phase);

  std::array<long, kMeasured.size() + 1> fewest{};
  fewest.fill(1'000'000);
  int status = 0;
  long steps = 0;
  for (std::size_t last = 0; waitpid(child, &status, 0) == child && WIFSTOPPED(status); ++steps) {
    if (const std::size_t now = phase; now != last) {
      fewest[last] = std::min(fewest[last], steps);
      steps = 0;
      last = now;
    }
    ptrace(last < fewest.size() ? PTRACE_SINGLESTEP : PTRACE_DETACH, child, nullptr, nullptr);
  }
  if (status == 0) scenario::say(std::to_string(fewest[2] - fewest[1]) + " " + std::to_string(fewest[3] - fewest[1]));
  return 0;
}
