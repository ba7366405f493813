// The programs of a fleet: workload MODE [NUMBER]...
#include <tacho/lock.hpp>
#include <tacho/tacho.hpp>

#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <map>
#include <mutex>
#include <random>
#include <string>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;
using Numbers = std::vector<long>;

void spin(std::chrono::microseconds duration) {
  for (const auto end = std::chrono::steady_clock::now() + duration; std::chrono::steady_clock::now() < end;) {
  }
}

void descend(int depth) {  // NOLINT(misc-no-recursion)
  TRACE_SCOPE("descend", "depth", depth);
  if (depth > 0) descend(depth - 1);
}

// server REQUESTS HITCH_MS USUAL_US: the middle request waits for a lock. It logs each request as CSV.
void server(const Numbers& numbers) {
  tacho::set_thread_name("handler");
  tacho::TracedLock<std::mutex> store{"store"};
  std::mt19937_64 random(std::random_device{}());
  std::puts("trace_id,user");
  for (long request = 0; request < numbers.at(0); ++request) {
    std::thread holder;
    if (request == numbers.at(0) / 2 && numbers.at(1) > 0) {
      std::atomic<bool> held = false;
      holder = std::thread([&] {
        tacho::set_thread_name("janitor");
        const std::lock_guard guard(store);
        TRACE_SCOPE("compact");
        held = true;
        std::this_thread::sleep_for(std::chrono::milliseconds(numbers.at(1)));
      });
      while (!held) std::this_thread::yield();
    }
    const tacho::Id128 id{.high = random() | 1, .low = random()};
    std::printf("%016" PRIx64 "%016" PRIx64 ",user%ld\n", id.high, id.low, request % 7);
    TRACE_ASYNC_BEGIN("request", id, "route", request % 2 == 0 ? "/cart" : "/search", "token", "hunter2", "pin",
                      86421357);
    {
      TRACE_ASYNC_SCOPE("request", id);
      descend(3);
      TRACE_COUNTER("served", request);
      TRACE_MESSAGE("info", "password is hunter2");
      TRACE_SCOPE("look up");
      TRACE_ARGS("token", "hunter2");
      const std::lock_guard guard(store);
      spin(std::chrono::microseconds(numbers.at(2)));
    }
    TRACE_ASYNC_END("request", id);
    if (holder.joinable()) holder.join();
  }
}

// game FRAMES SCOPES_A_FRAME SLEEP_US: every 100th frame reads a level. It ends inside a scope, and prints its pid.
void game(const Numbers& numbers) {
  std::printf("%d\n", getpid());
  std::fflush(stdout);
  std::mt19937_64 noise(std::random_device{}());
  TRACE_BEGIN("never ends");
  for (long frame = 0; frame < numbers.at(0); ++frame) {
    TRACE_FRAME("main", "level", "harbour");
    TRACE_ASYNC_BEGIN("stream", frame);
    const auto began = tacho::now();
    for (long scope = 0; scope < numbers.at(1); ++scope) {
      TRACE_SCOPE("update", "noise", noise());  // which makes the size of the trace much the same on any machine
      descend(static_cast<int>(scope % 3));
    }
    TRACE_SPAN_AT("gpu", "draw", began, tacho::now());
    if (frame >= 5) TRACE_ASYNC_END("stream", frame - 5);
    if (frame % 100 == 50 && numbers.at(2) > 0) {
      TRACE_SCOPE("read level");
      std::this_thread::sleep_for(150ms);
    }
    TRACE_SCOPE_IN("idle", "present");
    std::this_thread::sleep_for(std::chrono::microseconds(numbers.at(2)));
  }
}

void odd_texts(const Numbers& /*numbers*/) {
  TRACE_SCOPE("=1+1 \x1b[31m\xff", "twice", 1, "twice", 2, "null", static_cast<const char*>(nullptr));
  TRACE_COUNTER("large", UINT64_MAX);
}

[[gnu::noinline]] void burn(const Numbers& /*numbers*/) {
  TRACE_SCOPE("burning");
  spin(300ms);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(const Numbers&)> modes = {
      {"server", server}, {"game", game}, {"odd", odd_texts}, {"burn", burn}};
  Numbers numbers;
  for (int at = 2; at < argc; ++at) numbers.push_back(std::stol(argv[at]));
  modes.at(argc > 1 ? argv[1] : "")(numbers);
}
