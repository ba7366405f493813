// What the scenes share. A scene is a small program with one planted hitch, in the frame whose argument `n` is
// kPlanted.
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

namespace scene {

constexpr int kFrames = 50;
constexpr int kPlanted = 30;
constexpr std::int64_t kMillisecond = 1'000'000;

inline void check(bool ok) {
  if (ok) return;
  std::perror("scene");
  std::_Exit(1);
}

inline std::int64_t now(clockid_t clock = CLOCK_MONOTONIC) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * 1000 * kMillisecond + time.tv_nsec;
}

// Uses this much CPU time, however long that takes.
inline void work(int milliseconds) {
  const std::int64_t end = now(CLOCK_THREAD_CPUTIME_ID) + milliseconds * kMillisecond;
  while (now(CLOCK_THREAD_CPUTIME_ID) < end) {
    for (int i = 0; i < 20'000; ++i) asm volatile("");
  }
}

// Calls `frame(int n)` for each frame.
template <class Frame>
void play_frames(const Frame& frame) {
  for (int n = 0; n < kFrames; ++n) {
    TRACE_FRAME("main", "n", n);
    frame(n);
  }
  TRACE_FRAME("main", "n", kFrames);
}

// Other processes that take the calling thread's CPU when they are told to. Make them before the first event, so that
// they are not traced.
class Rivals {
 public:
  Rivals() {
    cpu_set_t one{};
    CPU_SET(static_cast<unsigned>(sched_getcpu()), &one);
    check(sched_setaffinity(0, sizeof one, &one) == 0 && pipe(orders_.data()) == 0);
    for (pid_t& rival : rivals_) {
      check((rival = fork()) >= 0);
      if (rival != 0) continue;
      close(orders_[1]);
      std::int64_t end = 0;
      if (read(orders_[0], &end, sizeof end) == sizeof end) spin_until(end);
      std::_Exit(0);
    }
  }
  Rivals(const Rivals&) = delete;
  Rivals& operator=(const Rivals&) = delete;
  ~Rivals() {
    for (const int end : orders_) close(end);
    for (const pid_t rival : rivals_) waitpid(rival, nullptr, 0);
  }

  // The caller competes with them for this long.
  void compete(int milliseconds) const {
    std::array<std::int64_t, kCount> ends{};
    ends.fill(now() + milliseconds * kMillisecond);
    check(write(orders_[1], ends.data(), sizeof ends) == sizeof ends);
    spin_until(ends[0]);
  }

 private:
  static constexpr std::size_t kCount = 5;

  static void spin_until(std::int64_t end) {
    while (now() < end) {
    }
  }

  std::array<int, 2> orders_{};
  std::array<pid_t, kCount> rivals_{};
};

}  // namespace scene
