// Each figure is a ratio to something measured in the same run, most often the floor: two back-to-back clock reads.
#pragma once

#include <benchmark/benchmark.h>

#include <ctime>
#include <functional>
#include <vector>

namespace bench {

// In nanoseconds.
double now(clockid_t clock = CLOCK_MONOTONIC);

template <class Work>
double time_of(const Work& work, clockid_t clock = CLOCK_MONOTONIC) {
  const double before = now(clock);
  work();
  return now(clock) - before;
}

double floor_ns();
double quantile(std::vector<double> values, double share);
inline double median(std::vector<double> values) { return quantile(std::move(values), 0.5); }

// Runs `work(thread)` on that many threads at once, and returns when all are done.
void on_threads(long threads, const std::function<void(long)>& work);

}  // namespace bench
