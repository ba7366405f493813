// The machine's threads, processes and drivers, as far as the events have shown them. It must live in a Mapped.
#pragma once

#include "collectors/etw/api.hpp"
#include "collectors/etw/plan.hpp"
#include "formats/field.hpp"

namespace tacho::etw {

struct KnownThread {
  std::uint32_t tid;
  std::uint32_t pid;
  std::uint32_t early_waker;  // who woke it while it was swapped out, until it runs; kNoId for an interrupt
  std::uint16_t losses;       // the number of gaps so far, when `pid` was last confirmed
  bool ended;
  Nanos switched_out;            // when it left its CPU; 0 if it has run since, or that is not known
  std::uint64_t newest_pending;  // the number of its newest entry in StackJoiner
};

// The thread or process that a kernel event is about.
struct EventSubject {
  KernelOwner owner = KernelOwner::machine;
  std::uint32_t tid = 0;
  std::string_view comm = {};
  bool wanted = false;
};

class MachineState {
 public:
  MachineState(Api& api, const SessionPlan& plan) : api_(api), plan_(plan) {}

  // Returns null unless it is a live thread of the program. The result is valid until the next thread is looked up.
  KnownThread* own(std::uint32_t tid);
  void add_thread(std::uint32_t tid, std::uint32_t pid);
  // Notes that the thread belongs to the process, because an event's header has both ids.
  void confirm_thread(std::uint32_t tid, std::uint32_t pid);
  void end_thread(std::uint32_t tid) { thread(tid).ended = true; }
  // Marks the thread as one of Tacho's, which is not traced.
  void leave_out(std::uint32_t tid);
  // Starts and ends of threads may have been missed.
  void note_gap();

  void set_running(std::uint16_t cpu, std::uint32_t tid) { running_[cpu % running_.size()] = tid; }
  // The thread that was running when an event was logged; 0 if there was none, or it is not known.
  [[nodiscard]] std::uint32_t context_of(const EtwHeader& header) const;

  EventSubject about_thread(std::uint32_t tid);
  // `tid` is used if it is a thread of that process.
  EventSubject about_process(std::uint32_t pid, std::uint32_t tid);

  void name_process(std::uint32_t pid, std::string_view name);
  // The name of the thread's process, or "idle" or "tacho"; empty if it is not known.
  std::string_view name_of_thread(std::uint32_t tid);

  void add_driver(std::uint64_t begin, std::uint64_t size, std::string_view name);
  // Empty if it is not known.
  [[nodiscard]] std::string_view driver_at(std::uint64_t address) const;

 private:
  struct Name {
    std::array<char, 47> letters;
    std::uint8_t size;

    void set(std::string_view text) { size = static_cast<std::uint8_t>(text.copy(letters.data(), letters.size())); }
    [[nodiscard]] std::string_view text() const { return {letters.data(), size}; }
  };
  struct Process {
    std::uint32_t pid;
    Name name;
  };
  struct Driver {
    std::uint64_t begin;
    std::uint64_t end;
    Name name;
  };

  KnownThread& slot_for(std::uint32_t tid);
  KnownThread& thread(std::uint32_t tid);
  [[nodiscard]] bool is_tacho_thread(std::uint32_t tid) const {
    return tid == own_threads_[0] || tid == own_threads_[1];
  }
  [[nodiscard]] std::string_view name_of_process(std::uint32_t pid) const;

  Api& api_;
  const SessionPlan& plan_;
  std::uint16_t losses_ = 0;
  std::array<std::uint32_t, 2> own_threads_ = {kNoId, kNoId};
  std::size_t driver_count_ = 0;
  std::array<std::uint32_t, 4096> running_;  // by CPU
  std::array<Driver, 2048> drivers_;         // by address
  // Windows' ids are small multiples of 4, so these fill from their start, and seldom collide.
  std::array<Process, 16384> processes_;
  std::array<KnownThread, 65536> threads_;
};

}  // namespace tacho::etw
