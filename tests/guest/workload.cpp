// The program that guests trace. With an argument, it ends in a crash.
#include <tacho/tacho.hpp>

#include <chrono>
#include <cstdint>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

// CLOCK_MONOTONIC.
std::int64_t now() { return std::chrono::steady_clock::now().time_since_epoch() / 1ns; }

void work(int number) {
  tacho::set_thread_name("worker " + std::to_string(number));
  for (int round = 0; round < 20; ++round) {
    const std::int64_t before = now();
    TRACE_SCOPE("round", "before", before);
    TRACE_ARGS("after", now());
    for (int i = 0; i < 500; ++i) {
      TRACE_SCOPE("leaf");
    }
    TRACE_SCOPE("nap");
    std::this_thread::sleep_for(20ms);
  }
}

}  // namespace

extern "C" [[gnu::noinline]] void fall_over() {
  TRACE_SCOPE("doomed");
  int* volatile nowhere = reinterpret_cast<int*>(16);
  *nowhere = 1;
}

int main(int argc, char** /*argv*/) {
  TRACE_SCOPE();
  std::vector<std::thread> workers(3);
  for (int i = 0; i < 3; ++i) workers[i] = std::thread(work, i);
  for (std::thread& worker : workers) worker.join();
  if (argc > 1) fall_over();
}
