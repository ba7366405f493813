// A server that records a steady number of events a second until it is stopped: paced EVENTS_A_SECOND. Its requests are
// async spans with a lock, which cost a reader far more than plain scopes do. About one a second is slow.
#include <tacho/lock.hpp>
#include <tacho/tacho.hpp>

#include <chrono>
#include <mutex>
#include <string>
#include <thread>

int main(int argc, char** argv) {
  using namespace std::chrono_literals;
  constexpr long kEventsOfRequest = 20;
  constexpr long kBatchesASecond = 100;
  const long requests_of_batch = std::stol(argc > 1 ? argv[1] : "100000") / kEventsOfRequest / kBatchesASecond;
  tacho::TracedLock<std::mutex> store{"store"};
  auto next = std::chrono::steady_clock::now();
  for (long request = 0;; ++request) {
    if (request % requests_of_batch == 0) std::this_thread::sleep_until(next += 1000ms / kBatchesASecond);
    TRACE_ASYNC_BEGIN("request", request, "size", request % 1000);
    {
      TRACE_ASYNC_SCOPE("request", request);
      for (int step = 0; step < 6; ++step) {
        TRACE_SCOPE("step");
      }
      TRACE_SCOPE("store");
      const std::lock_guard guard(store);
      if (request % (requests_of_batch * kBatchesASecond) == 1) std::this_thread::sleep_for(5ms);
    }
    TRACE_ASYNC_END("request", request);
  }
}
