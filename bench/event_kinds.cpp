// What the kinds of event other than a plain scope cost. Each operation reads the clock twice, as the floor does.
#include <array>
#include <cstdio>
#include <mutex>
#include <tacho/lock.hpp>

#include "bench/measure.hpp"

namespace bench {
namespace {

void string_argument(long /*index*/) {
  static const char* volatile path = "/api/v1/users/12345/profile";
  TRACE_SCOPE("scope", "path", static_cast<const char*>(path));
}

tacho_site* const run_time_site = [] {
  const tacho_site_info info{TACHO_KIND_BEGIN, "scope", nullptr, nullptr, nullptr, nullptr, 0};
  return tacho_site_create(&info);
}();

void emit(long index) {
  const tacho_arg argument = tacho_int("index", index);
  tacho_emit(run_time_site, &argument, 1);
  tacho_end();
}

void async_span(long index) {
  TRACE_ASYNC_BEGIN("request", index);
  TRACE_ASYNC_END("request", index);
}

void fiber_turn(long index) {
  TRACE_FIBER_ENTER(index % 64);
  TRACE_FIBER_LEAVE();
}

tacho::TracedLock<std::mutex> world{"world"};

void free_lock(long /*index*/) { const std::lock_guard guard(world); }

// The bursts are too short to wake the writer, so the time is the recording thread's alone. On a shared core, these
// operations slow down far more than the floor does, so the fastest tenth of the bursts is shown beside the median.
template <void (*kOperation)(long)>
void event_kind(benchmark::State& state) {
  constexpr long kBurst = 10'000;
  kOperation(0);
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    const double floor = floor_ns();
    ratios.push_back(time_of([] {
                       for (long i = 0; i < kBurst; ++i) kOperation(i);
                     }) /
                     kBurst / floor);
    tacho::flush();
  }
  state.counters["x_floor"] = median(ratios);
  state.counters["fastest_x_floor"] = quantile(ratios, 0.1);
}
BENCHMARK(event_kind<string_argument>)->Name("string_argument")->Iterations(101);
BENCHMARK(event_kind<emit>)->Name("emit")->Iterations(101);
BENCHMARK(event_kind<async_span>)->Name("async_span")->Iterations(101);
BENCHMARK(event_kind<fiber_turn>)->Name("fiber_turn")->Iterations(101);
BENCHMARK(event_kind<free_lock>)->Name("free_lock")->Iterations(101);

// The writer thread's CPU time for each scope that has a path with a random number in it, and an index.
void writing_strings(benchmark::State& state) {
  constexpr long kScopes = 200'000;
  const auto writer_time = [] { return now(CLOCK_PROCESS_CPUTIME_ID) - now(CLOCK_THREAD_CPUTIME_ID); };
  std::uint64_t random = 1;
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    const double before = writer_time();
    for (long i = 0; i < kScopes; ++i) {
      std::array<char, 64> path{};
      random = random * 6'364'136'223'846'793'005 + 1;
      std::snprintf(path.data(), path.size(), "/api/v1/users/%u/profile",
                    static_cast<unsigned>(random >> 32) % 100'000);
      TRACE_SCOPE("scope", "path", path.data(), "index", i);
    }
    tacho::flush();
    const double spent = writer_time() - before;
    ratios.push_back(spent / kScopes / floor_ns());
  }
  state.counters["x_floor"] = median(ratios);
  state.counters["fastest_x_floor"] = quantile(ratios, 0.1);
  state.counters["scopes"] = static_cast<double>(kScopes * state.iterations());
}
BENCHMARK(writing_strings)->Iterations(21)->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace bench
