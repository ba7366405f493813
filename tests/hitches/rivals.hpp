#pragma once

#include "tests/hitches/scene.hpp"

namespace scene {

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
      Nanos end = 0;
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
    std::array<Nanos, kCount> ends{};
    ends.fill(now() + to_ns(milliseconds));
    check(write(orders_[1], ends.data(), sizeof ends) == sizeof ends);
    spin_until(ends[0]);
  }

 private:
  static constexpr std::size_t kCount = 5;

  static void spin_until(Nanos end) {
    while (now() < end) {
    }
  }

  std::array<int, 2> orders_{};
  std::array<pid_t, kCount> rivals_{};
};

}  // namespace scene
