// What default settings add to the rest of a process's life. Each is measured without a recording and then with one, to
// the path in TACHO_TRACE.
#include <tacho/tacho.hpp>

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

#include "bench/measure.hpp"

namespace bench {
namespace {

// Each returns nanoseconds for one.
double context_switch() {
  constexpr int kTurns = 20'000;
  const int cpu = sched_getcpu();
  return time_of([cpu] {
           on_threads(2, [cpu](long) {
             cpu_set_t one;
             CPU_ZERO(&one);
             CPU_SET(cpu, &one);
             sched_setaffinity(0, sizeof one, &one);
             for (int i = 0; i < kTurns; ++i) sched_yield();
           });
         }) /
         (2 * kTurns);
}

double thread_with_a_scope() {
  constexpr int kThreads = 500;
  return time_of([] {
           for (int i = 0; i < kThreads; ++i) std::thread([] { TRACE_SCOPE("scope"); }).join();
         }) /
         kThreads;
}

double fork_and_wait() {
  constexpr int kForks = 50;
  return time_of([] {
           for (int i = 0; i < kForks; ++i) {
             const pid_t child = fork();
             if (child == 0) _exit(0);
             waitpid(child, nullptr, 0);
           }
         }) /
         kForks;
}

double cpu_in_an_idle_second() {
  return 2 * time_of([] { std::this_thread::sleep_for(std::chrono::milliseconds(500)); }, CLOCK_PROCESS_CPUTIME_ID);
}

void added_to(benchmark::State& state, double (*measure)()) {
  std::vector<double> untraced;
  std::vector<double> traced;
  while (state.KeepRunning()) {
    tacho::stop();
    untraced.push_back(measure());
    tacho::start(tacho::Options());
    traced.push_back(measure());
  }
  state.counters["untraced_us"] = median(untraced) / 1000;
  state.counters["traced_us"] = median(traced) / 1000;
}
BENCHMARK_CAPTURE(added_to, context_switch, context_switch)->Iterations(7)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(added_to, thread, thread_with_a_scope)->Iterations(7)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(added_to, fork, fork_and_wait)->Iterations(7)->Unit(benchmark::kMillisecond);
BENCHMARK_CAPTURE(added_to, idle_second, cpu_in_an_idle_second)->Iterations(3)->Unit(benchmark::kMillisecond);

// The kernel switches its perf hooks on for the machine's first user, and off a second after its last. So the first
// start is shown apart.
void start_and_stop(benchmark::State& state) {
  std::this_thread::sleep_for(std::chrono::milliseconds(1500));
  std::vector<double> starts;
  std::vector<double> stops;
  while (state.KeepRunning()) {
    starts.push_back(time_of([] {
      tacho::start(tacho::Options());
      TRACE_SCOPE("scope");
    }));
    stops.push_back(time_of(tacho::stop));
  }
  state.counters["first_start_us"] = starts.front() / 1000;
  state.counters["start_us"] = median(starts) / 1000;
  state.counters["stop_us"] = median(stops) / 1000;
}
BENCHMARK(start_and_stop)->Iterations(21)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace bench
