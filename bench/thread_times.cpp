// The workloads of bench/thread_times.
//
//   cost WORK_US SLEEP_US   scopes of fixed work, each followed by a sleep if that is not 0. It records in short turns
//                           with THREAD_TIMES and without, and prints the CPU and wall time of a fast turn for each.
//   crowded WORK_US SLEEP_US   such scopes beside two busy children on one CPU. It prints the kernel's totals of the
//                           time that they ran and waited for the CPU.
#include <tacho/tacho.hpp>

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdio>
#include <ctime>
#include <string>
#include <vector>

namespace {

long cpu_time() {
  timespec now{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
  return now.tv_sec * 1'000'000'000 + now.tv_nsec;
}

// Each step waits for the one before, so its speed does not depend on how the code is laid out.
__attribute__((noinline)) void work(long steps) {
  for (unsigned long value = 3; steps > 0; --steps) {
    value *= value;
    asm volatile("" : "+r"(value));
  }
}

long steps_for(long microseconds) {
  constexpr long kSteps = 20'000'000;
  const long before = cpu_time();
  work(kSteps);
  return microseconds * 1000 * kSteps / (cpu_time() - before);
}

// Other work on the machine only ever adds time, and even the fastest turns pay for their readings.
long undisturbed(std::vector<long> values) {
  std::ranges::sort(values);
  return values[values.size() / 10];
}

int measure_cost(long work_us, long sleep_us) {
  constexpr int kTurns = 30;
  const long steps = steps_for(work_us);
  const auto serve = [&](long microseconds) {
    for (long left = microseconds / (work_us + sleep_us); left > 0; --left) {
      {
        TRACE_SCOPE("request");
        work(steps);
      }
      if (sleep_us != 0) usleep(static_cast<useconds_t>(sleep_us));
    }
  };
  std::array<std::vector<long>, 4> times;
  for (int turn = 0; turn < 2 * kTurns; ++turn) {
    tacho::Options options;
    options.path = "/dev/null";
    options.collect = turn % 2 == 0 ? "none" : "none,THREAD_TIMES";
    if (!tacho::start(options)) return 1;
    serve(20'000);
    // A thread starts with credit for exact readings, so the turn that counts is the one after that is spent.
    const long cpu = cpu_time();
    const long wall = tacho::now();
    serve(30'000);
    times[turn % 2].push_back(cpu_time() - cpu);
    times[2 + turn % 2].push_back(tacho::now() - wall);
    tacho::stop();
  }
  for (const std::vector<long>& each : times) std::printf("%ld\n", undisturbed(each));
  return 0;
}

long waited_for_cpu() {
  static const int file = open("/proc/thread-self/schedstat", O_RDONLY);
  std::array<char, 80> text{};
  long running = 0;
  long waited = 0;
  if (pread(file, text.data(), text.size() - 1, 0) > 0) std::sscanf(text.data(), "%ld %ld", &running, &waited);
  return waited;
}

int run_crowded(long work_us, long sleep_us) {
  const long steps = steps_for(work_us);
  cpu_set_t one;
  CPU_ZERO(&one);
  CPU_SET(sched_getcpu(), &one);
  sched_setaffinity(0, sizeof one, &one);
  for (int child = 0; child < 2; ++child) {
    if (fork() != 0) continue;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(60);
    for (;;) work(1'000'000);
  }

  // The CPU clock is read only around all the scopes, since reading it invites a preemption. Between the scopes the
  // thread hardly runs.
  TRACE_INSTANT("start");
  long waited = 0;
  const long cpu = cpu_time();
  for (const long end = tacho::now() + 1'500'000'000; tacho::now() < end;) {
    const long before = waited_for_cpu();
    {
      TRACE_SCOPE("request");
      work(steps);
      if (sleep_us != 0) usleep(static_cast<useconds_t>(sleep_us));
    }
    waited += waited_for_cpu() - before;
  }
  std::printf("%ld\n%ld\n", cpu_time() - cpu, waited);
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  return (std::string(argv[1]) == "cost" ? measure_cost : run_crowded)(std::stol(argv[2]), std::stol(argv[3]));
}
