// Samples the program's threads where perf events are refused. Each thread gets a timer on its own CPU clock, whose
// signal copies its registers and stack for the writer to unwind. It must live in a Mapped.
//
// The program does not notice:
//  - The signal is the one that glibc keeps for setuid(). A program cannot handle, block or wait for it, so none of
//    its own signals is touched, and threads that block all signals are sampled too.
//  - Linux raises it as the thread returns to user mode, so it never makes a system call fail with EINTR.
//  - The handler runs on the thread's signal stack, and gives one to a thread that has none.
//  - Neither fork() nor exec() passes on a timer or its pending signal.
#pragma once

#include <array>
#include <atomic>
#include <csignal>

#include "collectors/common/collector_thread.hpp"
#include "collectors/unwind/stack_copy.hpp"

namespace tacho {

struct TimerSample {
  Nanos time;
  std::uint32_t tid;
  int cpu;
  bool in_kernel;
  std::uint32_t periods;  // that have passed since the thread's last sample
  StackCopy stack;
};

class SamplingTimer {
 public:
  // Why no program can be sampled like this here; empty if one can.
  static Message why_unavailable();

  // Returns why it cannot run, or an empty message. Linux checks these timers only at scheduler ticks, so the period
  // may be longer than `wanted`.
  Message start(Nanos wanted, const CollectorThread& caller);
  // Returns false if a handler may still be using this object, which must then never be freed.
  [[nodiscard]] bool stop();

  // Creates timers for new threads, and deletes those of ended ones. It limits its own cost, however often it is
  // called.
  void follow_threads();

  HandoverPool<TimerSample>& samples() { return samples_; }
  [[nodiscard]] Nanos period() const { return period_; }
  // Whether some thread could not be given a timer.
  [[nodiscard]] bool misses_threads() const { return misses_threads_; }

 private:
  struct TimedThread {
    std::uint32_t tid;  // 0 in an unused entry
    int timer;
    bool listed;
    std::atomic<std::uint8_t*> signal_stack;  // which the handler gave it; the writer frees it after the thread's end
  };

  static void handle(int number, siginfo_t* info, void* context);
  void take_sample(TimedThread& thread, const siginfo_t& info, ucontext_t& context);
  void add_thread(std::uint32_t tid);
  [[nodiscard]] std::span<TimedThread> threads() { return std::span(threads_).first(thread_count_); }

  Nanos period_ = 0;
  Nanos next_listing_ = 0;
  bool misses_threads_ = false;
  HandoverPool<TimerSample> samples_;
  std::size_t thread_count_ = 0;
  std::array<TimedThread, 8192> threads_;
};

}  // namespace tacho
