// What the scenes share. A scene is a small program with one planted hitch, in the frame or request whose argument `n`
// is kPlanted.
#pragma once

#include <tacho/tacho.hpp>

#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <ctime>
#include <functional>
#include <thread>
#include <vector>

// A scope that only computes, and one that only blocks, for so many milliseconds.
#define COMPUTE(milliseconds, ...) \
  do {                             \
    TRACE_SCOPE(__VA_ARGS__);      \
    scene::work(milliseconds);     \
  } while (false)
#define BLOCK(milliseconds, ...)    \
  do {                              \
    TRACE_SCOPE(__VA_ARGS__);       \
    scene::block_for(milliseconds); \
  } while (false)

namespace scene {

using Nanos = std::int64_t;

constexpr int kFrames = 100;
constexpr int kPlanted = 60;

struct Scene {
  const char* name;
  const char* explain;  // the arguments of `tacho explain`, after the trace
  const char* scope;    // the root of the planted hitch
  const char* kind;     // of that scope's time
  const char* words;    // each is in the text of its explanation
  void (*play)();
};

std::vector<Scene> own_time_scenes();
std::vector<Scene> wait_scenes();
std::vector<Scene> spin_scenes();
std::vector<Scene> bystander_scenes();
std::vector<Scene> pacing_scenes();
std::vector<Scene> request_scenes();

inline void check(bool ok) {
  if (ok) return;
  std::perror("scene");
  std::_Exit(1);
}

constexpr Nanos to_ns(double milliseconds) { return static_cast<Nanos>(milliseconds * 1e6); }

inline Nanos now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * to_ns(1000) + time.tv_nsec;
}

// Uses this much CPU time, however long that takes.
inline void work(double milliseconds) {
  const Nanos end = now(CLOCK_THREAD_CPUTIME_ID) + to_ns(milliseconds);
  while (now(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 20'000; ++i) asm volatile("");
  }
}

inline void block_until(Nanos time) {
  const timespec until{time / to_ns(1000), time % to_ns(1000)};
  while (now() < time) clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, nullptr);
}

// Stands for a wait on something outside the program, such as a disk.
inline void block_for(double milliseconds) { block_until(now() + to_ns(milliseconds)); }

// Keeps this thread on the first (0) or the second (1) of the CPUs that the process started with.
inline void stay_on(int index) {
  static const cpu_set_t kAllowed = [] {
    cpu_set_t allowed{};
    check(sched_getaffinity(0, sizeof allowed, &allowed) == 0);
    return allowed;
  }();
  cpu_set_t one{};
  for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
    if (CPU_ISSET(cpu, &kAllowed) && index-- == 0) CPU_SET(cpu, &one);
  }
  check(sched_setaffinity(0, sizeof one, &one) == 0);
}

using Step = std::function<void(int n, bool planted)>;

inline void play_frames(const Step& frame, int count = kFrames) {
  for (int n = 0; n < count; ++n) {
    TRACE_FRAME("main", "n", n);
    frame(n, n == kPlanted);
  }
  TRACE_FRAME("main", "n", count);
}

inline void play_requests(const Step& request) {
  for (int n = 0; n < kFrames; ++n) request(n, n == kPlanted);
}

}  // namespace scene
