// The workload of bench/profile: ordinary optimised code that spends its time in and under the C and C++ libraries.
// It prints the CPU time of each round on its own thread, and then that of the process's other threads, in nanoseconds.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <map>
#include <regex>
#include <sstream>
#include <string>
#include <tacho/tacho.hpp>
#include <vector>

namespace {

volatile std::size_t result;

long cpu_time(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

[[gnu::noinline]] void sort_numbers() {
  std::vector<unsigned> numbers(2000);
  std::generate(numbers.begin(), numbers.end(), [state = 1U]() mutable { return state = state * 1'664'525 + 1; });
  std::qsort(numbers.data(), numbers.size(), sizeof(unsigned), [](const void* left, const void* right) {
    return *static_cast<const unsigned*>(left) < *static_cast<const unsigned*>(right) ? -1 : 1;
  });
  result = numbers[0];
}

[[gnu::noinline]] void format_and_match() {
  std::map<std::string, int> counts;
  const std::regex pattern("([0-9]+)\\.([0-9]*5)");
  for (int i = 0; i < 200; ++i) {
    std::ostringstream text;
    text << i * 1.25;
    counts[text.str()] += std::regex_match(text.str(), pattern) ? 1 : 0;
    result = static_cast<std::size_t>(std::chrono::steady_clock::now().time_since_epoch().count());
  }
  result = counts.size();
}

// As deep as a game's stacks, with about 10 KiB in use.
[[gnu::noinline]] void descend(int depth) {
  volatile unsigned char locals[300] = {};
  if (depth > 0) {
    descend(depth - 1);
  } else {
    sort_numbers();
    format_and_match();
  }
  result = locals[0];
}

}  // namespace

int main(int argc, char** argv) {
  TRACE_INSTANT("start");
  const auto others = [] { return cpu_time(CLOCK_PROCESS_CPUTIME_ID) - cpu_time(CLOCK_THREAD_CPUTIME_ID); };
  const long others_before = others();
  for (int round = 0; round < (argc > 1 ? std::atoi(argv[1]) : 1); ++round) {
    TRACE_SCOPE("round");
    const long before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    for (int i = 0; i < 50; ++i) descend(30);
    std::printf("%ld\n", cpu_time(CLOCK_THREAD_CPUTIME_ID) - before);
  }
  std::printf("%ld\n", others() - others_before);
}
