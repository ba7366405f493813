#include "bench/measure.hpp"

#include <algorithm>
#include <latch>
#include <thread>

#include "platform/clock.hpp"

namespace bench {

double now(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return static_cast<double>(time.tv_sec) * 1e9 + static_cast<double>(time.tv_nsec);
}

double floor_ns() {
  constexpr int kPairs = 50'000;
  std::vector<double> rounds(9);
  for (double& round : rounds) {
    round = time_of([] {
      for (int i = 0; i < kPairs; ++i) {
        benchmark::DoNotOptimize(tacho::read_counter());
        benchmark::DoNotOptimize(tacho::read_counter());
      }
    });
  }
  return median(rounds) / kPairs;
}

double quantile(std::vector<double> values, double share) {
  const auto at = values.begin() + static_cast<std::ptrdiff_t>(share * static_cast<double>(values.size()));
  std::nth_element(values.begin(), at, values.end());
  return *at;
}

void on_threads(long threads, const std::function<void(long)>& work) {
  std::latch ready(threads);
  std::vector<std::jthread> running;
  running.reserve(static_cast<std::size_t>(threads));
  for (long thread = 0; thread < threads; ++thread) {
    running.emplace_back([&, thread] {
      ready.arrive_and_wait();
      work(thread);
    });
  }
}

}  // namespace bench
