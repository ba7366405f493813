// Traces for the tests of the HTML report and of `tacho view`.
#include <array>
#include <atomic>
#include <limits>
#include <mutex>
#include <tacho/lock.hpp>
#include <tacho/tacho.hpp>
#include <thread>

#include "tests/programs/scenario.hpp"

using namespace std::chrono_literals;

// FRAMES short frames. In the one at two thirds, "load level" sleeps for MILLISECONDS and two counters have a spike.
SCENARIO(one_hitch) {
  const int frames = std::stoi(arguments.at(0));
  const std::chrono::milliseconds hitch(std::stoi(arguments.at(1)));
  TRACE_SCOPE("session");
  for (int frame = 0; frame < frames; ++frame) {
    TRACE_FRAME("main");
    TRACE_SCOPE("update");
    const bool odd_one = frame == 2 * frames / 3;
    TRACE_COUNTER("entities", odd_one ? 1'000'000 : 100 + frame % 7);
    TRACE_COUNTER("credit", odd_one ? -5000.5 : 1.0);
    if (!odd_one) continue;
    TRACE_SCOPE("load level");
    std::this_thread::sleep_for(hitch);
  }
  TRACE_FRAME("main");
  return 0;
}

// Each argument names one of everything.
SCENARIO(named_by_arguments) {
  std::array<char, 3> memory{};
  for (const std::string& text : arguments) {
    const auto name = tacho::dynamic(text);
    tacho::set_thread_name(text.c_str());
    tacho::set_metadata(text.c_str(), text.c_str());
    for (int round = 0; round < 3; ++round) {
      TRACE_FRAME(name);
      TRACE_SCOPE(name);
      TRACE_INSTANT(name);
      TRACE_COUNTER(name, round == 1 ? std::numeric_limits<double>::quiet_NaN() : round);
      TRACE_ALLOC(name, &memory[round], 100);
      TRACE_FLOW_BEGIN(name, round);
      TRACE_FLOW_END(name, round);
      TRACE_LOCK_ACQUIRED(name, &memory);
      TRACE_LOCK_RELEASED(name, &memory);
    }
  }
  return 0;
}

// NAMES scopes and counters whose names have LENGTH bytes or a few more.
SCENARIO(many_long_names) {
  for (int number = 0; number < std::stoi(arguments.at(0)); ++number) {
    const std::string name = std::to_string(number) + std::string(std::stoul(arguments.at(1)), 'x');
    for (int round = 0; round < 2; ++round) {
      TRACE_SCOPE(tacho::dynamic(name));
      TRACE_COUNTER(tacho::dynamic(name), round);
    }
  }
  return 0;
}

// Requests and no frames. The one numbered 70 waits behind "compact".
SCENARIO(one_late_request) {
  tacho::TracedLock<std::mutex> lock{"store"};
  std::array<char, 100> buffers{};
  for (int request = 0; request < 100; ++request) {
    std::thread holder;
    if (request == 70) {
      std::atomic<bool> held = false;
      holder = std::thread([&] {
        TRACE_SCOPE("compact");
        const std::lock_guard guard(lock);
        held = true;
        std::this_thread::sleep_for(600ms);
      });
      while (!held) std::this_thread::yield();
    }
    TRACE_ASYNC_BEGIN("request", request);
    {
      TRACE_ASYNC_SCOPE("request", request);
      TRACE_SCOPE("look up");
      const std::lock_guard guard(lock);
      TRACE_ALLOC("cache", &buffers[request], 1024);
    }
    TRACE_ASYNC_END("request", request);
    if (holder.joinable()) holder.join();
  }
  return 0;
}

// A frame loads a level, a request on another thread waits for a lock, and the last frame hangs and crashes.
SCENARIO(troubled_game) {
  constexpr std::int64_t kLargeSize = std::int64_t{23} << 30;
  std::thread server([] {
    tacho::set_thread_name("server");
    tacho::TracedLock<std::mutex> lock{"store"};
    for (int request = 0; request < 60; ++request) {
      std::jthread holder;
      std::atomic<bool> held = request != 30;
      if (!held) {
        holder = std::jthread([&] {
          tacho::set_thread_name("janitor");
          const std::lock_guard guard(lock);
          TRACE_SCOPE("compact");
          held = true;
          std::this_thread::sleep_for(200ms);
        });
      }
      while (!held) std::this_thread::yield();
      TRACE_ASYNC_BEGIN("request", request);
      {
        TRACE_ASYNC_SCOPE("request", request);
        TRACE_SCOPE("look up");
        const std::lock_guard guard(lock);
        std::this_thread::sleep_for(200us);
      }
      TRACE_ASYNC_END("request", request);
    }
  });
  for (int frame = 0; frame < 1500; ++frame) {
    TRACE_FRAME("main");
    TRACE_SCOPE("update");
    TRACE_COUNTER("memory", kLargeSize + frame, "B");
    TRACE_COUNTER("triangles", 2'000'000'000LL + 1'000'000LL * frame);
    const auto began = tacho::now();
    while (tacho::now() - began < 200'000) {
    }
    TRACE_SPAN_AT("gpu", "draw", began, began + 10'000);
    if (frame != 1000) continue;
    TRACE_SCOPE("load level");
    std::this_thread::sleep_for(400ms);
  }
  server.join();
  { TRACE_SCOPE(tacho::dynamic("std::map<" + std::string(180, 'x') + ">::a very long name")); }
  TRACE_FRAME("main");
  std::this_thread::sleep_for(600ms);
  std::abort();
}
