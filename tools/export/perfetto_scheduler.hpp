// Switches as the ftrace events from which Perfetto makes thread states.
//
// Perfetto wants each CPU's switches to form a chain. A trace knows only its own threads, so the idle task stands for
// whatever else had the CPU.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>

#include "tools/export/timeline.hpp"

namespace tacho::perfetto {

class Scheduler {
 public:
  explicit Scheduler(Output& out) : out_(out) {}

  // As Timeline::schedule().
  void add(const Track& track, const Event& event, const Track* waker);

 private:
  // Linux's task states.
  enum class State : std::uint8_t { runnable = 0, sleeping = 1, uninterruptible = 2, dead = 16 };

  struct Task {
    Nanos since = 0;
    bool newborn = false;
    std::optional<State> left_as = {};
    std::optional<std::uint32_t> cpu = {};
    bool waits_for_io = false;  // when it next leaves its CPU
  };
  // Since the thread's last reading of its totals.
  struct Waits {
    Nanos preempted = 0;
    Nanos slept_from = 0;  // these three are of its last sleep whose wake-up the trace does not show
    Nanos slept_to = 0;
    std::uint32_t cpu = 0;
  };
  struct Cpu {
    std::uint32_t tid = 0;
    Nanos since = 0;
  };

  // The latest time for which a process has all its switches.
  struct Known {
    Nanos from = 0;
    Nanos until = -1;
  };

  void enter(const Track& thread, std::uint32_t cpu, Nanos time);
  void leave(std::uint32_t tid, Nanos time, State state);
  void wake(const Track& thread, std::uint32_t cpu, Nanos time, std::uint32_t waker = 0);

  Output& out_;
  std::unordered_map<std::uint32_t, Task> tasks_;
  std::unordered_map<std::uint32_t, Waits> waits_;
  std::map<std::uint32_t, Cpu> cpus_;
  std::map<const Recording*, Known> known_;
};

}  // namespace tacho::perfetto
