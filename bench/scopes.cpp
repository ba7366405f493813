// What a scope costs, for any tracer. Each benchmark reports how many scopes it made, for bench/run to find in the
// trace.
#include <sys/resource.h>

#include <thread>

#include "bench/measure.hpp"
#include "platform/clock.hpp"
#include BENCH_TRACER

namespace bench {
namespace {

__attribute__((noinline)) void plain_scopes(long count) {
  for (long i = 0; i < count; ++i) {
    BENCH_SCOPE();
    asm volatile("");
  }
}

// A counter and a number of a few bits that cannot be predicted, as an index and a size would be.
__attribute__((noinline)) void scopes_with_arguments(long count) {
  for (long i = 0; i < count; ++i) {
    const auto size = static_cast<long>(static_cast<unsigned long>(i * i) * 0x9e3779b97f4a7c15 >> 52);
    BENCH_SCOPE_WITH(i, size);
    asm volatile("");
  }
}

__attribute__((noinline)) void no_scopes(long count) {
  for (long i = 0; i < count; ++i) asm volatile("");
}

double peak_mib() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return static_cast<double>(usage.ru_maxrss) / 1024;
}

void bursts(benchmark::State& state, void (*scopes)(long)) {
  constexpr long kBurst = 1'000'000;
  scopes(1);
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    const double floor = floor_ns();
    const double time = time_of([&] { scopes(kBurst); });
    ratios.push_back(time / kBurst / floor);
    state.SetIterationTime(time / kBurst / 1e9);
    save_scopes();
  }
  state.counters["x_floor"] = median(ratios);
  state.counters["floor_ns"] = floor_ns();
  state.counters["scopes"] = static_cast<double>(1 + kBurst * state.iterations());
}
BENCHMARK_CAPTURE(bursts, plain, plain_scopes)->Iterations(9)->UseManualTime();
BENCHMARK_CAPTURE(bursts, arguments, scopes_with_arguments)->Iterations(9)->UseManualTime();

// Each thread makes its share of the scopes. The times run until the last one is saved, and are per scope of one
// thread.
void sustained(benchmark::State& state) {
  const long threads = state.range(0);
  const long each = state.range(1) / threads;
  const double untraced_mib = peak_mib();
  plain_scopes(1);
  while (state.KeepRunning()) {
    const double floor = floor_ns();
    const double cpu = now(CLOCK_PROCESS_CPUTIME_ID);
    const double wall = time_of([&] {
      on_threads(threads, [each](long) { plain_scopes(each); });
      save_scopes();
    });
    state.counters["cpu_x_floor"] = (now(CLOCK_PROCESS_CPUTIME_ID) - cpu) / static_cast<double>(each * threads) / floor;
    state.counters["wall_x_floor"] = wall / static_cast<double>(each) / floor;
  }
  state.counters["peak_mib_added"] = peak_mib() - untraced_mib;
  state.counters["scopes"] = static_cast<double>(1 + each * threads);
}
BENCHMARK(sustained)->Args({1, 50'000'000})->Args({2, 50'000'000})->Iterations(1)->Unit(benchmark::kMillisecond);

// Run it with tracing off.
void idle_scopes(benchmark::State& state) {
  constexpr long kScopes = 10'000'000;
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    const double added = time_of([] { plain_scopes(kScopes); }) - time_of([] { no_scopes(kScopes); });
    ratios.push_back(added / kScopes / floor_ns());
  }
  state.counters["added_x_floor"] = median(ratios);
}
BENCHMARK(idle_scopes)->Iterations(9)->Unit(benchmark::kMillisecond);

// Each scope is timed alone, in turn with the same call that makes none, with a pause of so many nanoseconds before
// both.
void paced(benchmark::State& state) {
  constexpr std::size_t kScopes = 500'000;
  std::vector<double> traced(kScopes);
  std::vector<double> untraced(kScopes);
  const auto ticks_of = [pause = static_cast<double>(state.range(0))](void (*scopes)(long)) {
    for (const double until = now() + pause; now() < until;) {
    }
    const std::uint64_t before = tacho::read_counter_in_order();
    scopes(1);
    return static_cast<double>(tacho::read_counter_in_order() - before);
  };
  plain_scopes(1);
  while (state.KeepRunning()) {
    const std::uint64_t first_tick = tacho::read_counter();
    const double time = time_of([&] {
      for (std::size_t i = 0; i < kScopes; ++i) {
        traced[i] = ticks_of(plain_scopes);
        untraced[i] = ticks_of(no_scopes);
      }
    });
    const double tick_ns = time / static_cast<double>(tacho::read_counter() - first_tick);
    state.counters["p999_x_floor"] = (quantile(traced, 0.999) - quantile(untraced, 0.999)) * tick_ns / floor_ns();
  }
  state.counters["scopes"] = 1 + kScopes;
}
BENCHMARK(paced)->Arg(50)->Arg(500)->Iterations(1)->Unit(benchmark::kMillisecond);

// A thread's own CPU time per scope, with the threads' bursts in turn so that the writer keeps up. The first warms up.
void among_threads(benchmark::State& state) {
  const long threads = state.range(0);
  static constexpr long kBurst = 10'000;
  const long bursts = 1024 / threads;
  std::vector<double> costs(static_cast<std::size_t>(threads));
  plain_scopes(1);
  while (state.KeepRunning()) {
    const auto start = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
    on_threads(threads, [&](long thread) {
      for (long i = -1; i < bursts; ++i) {
        std::this_thread::sleep_until(start + std::chrono::microseconds(500) * ((i + 1) * threads + thread));
        const double cost = time_of([] { plain_scopes(kBurst); }, CLOCK_THREAD_CPUTIME_ID);
        if (i >= 0) costs[static_cast<std::size_t>(thread)] += cost;
      }
    });
  }
  state.counters["x_floor"] = median(costs) / static_cast<double>(bursts * kBurst) / floor_ns();
  state.counters["scopes"] = static_cast<double>(1 + threads * (bursts + 1) * kBurst);
}
BENCHMARK(among_threads)->RangeMultiplier(4)->Range(1, 256)->Iterations(1)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace bench
