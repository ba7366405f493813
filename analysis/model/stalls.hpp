// Joins the events about each long wait of a thread into one Stall, with the best times that the trace has for it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/by_thread.hpp"
#include "formats/read/trace_reader.hpp"

namespace tacho {

struct Stall {
  // From a `stall` event alone, as far as it is known at that event.
  static Stall of(const Event& event);

  [[nodiscard]] Nanos duration() const { return to - from; }
  // The thread that must act for the wait to end: a lock's holder, one that is being joined, or the waker.
  [[nodiscard]] std::optional<std::uint32_t> awaited_tid() const;

  std::uint64_t recording = 0;  // its id
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t thread = 0;  // its serial
  std::string thread_name;
  std::optional<NameId> scope;  // the innermost open one

  // Unless it is `exact`, these are the earliest and the latest times that it can have had.
  Nanos from = 0;
  Nanos to = 0;
  Nanos seen_at = 0;     // when its stack was taken
  bool exact = false;    // context switches gave both, or the thread timed the call itself
  bool ongoing = false;  // the trace ends in it

  // The fields of the `stall` event, as docs/format.md has them.
  std::string call;
  std::string object;
  std::string object_name;
  std::uint64_t object_id = 0;
  std::string addresses;

  // The threads that were seen to hold the lock, in order.
  struct Hold {
    std::uint32_t tid = 0;
    Nanos from = 0;
    std::string thread_name;
  };
  std::vector<Hold> holds;
  bool holder_is_gone = false;  // the last of them has ended, or is in another process

  // The thread that signalled the condition, posted the semaphore or wrote to the pipe. Its `from` is the wait's.
  std::optional<Hold> waker;
};

class StallTracker {
 public:
  explicit StallTracker(const TraceReader& reader) : reader_(reader) {}

  // For each event that TraceReader::next() gives. Returns the stall that it ends, which is valid until the next call.
  const Stall* add(const Event& event) {
    if (open_stalls_ == 0 && is_program_event(event.type)) return nullptr;
    return follow(event);
  }

  // After a group's last event: the stalls that it ends in.
  std::vector<Stall> finish();

 private:
  struct State {
    std::optional<Stall> stall;
    Nanos recorded_from = 0;  // the recorder's `earliest`, which tells one stall of the thread from the next
    bool has_exact_start = false;
    bool is_timed = false;   // the thread timed the call, so the stall's times are final
    Nanos last_seen_at = 0;  // these two are of the thread's last stall that has ended
    Nanos last_end = 0;
    std::optional<Nanos> asleep_from;  // by context switches
  };

  const Stall* follow(const Event& event);
  const Stall* begin(const Event& event, State& state);
  const Stall* begin_timed(Stall stall, State& state);
  const Stall* end(State& state, Nanos time, bool by_switch);
  const Stall* finish(State& state, Nanos time, bool by_switch);

  const TraceReader& reader_;
  ByThread<State> threads_;
  std::size_t open_stalls_ = 0;
  Stall ended_;
};

// The threads of `stalls` that wait for each other in a circle, each for the next. Each circle is given once.
std::vector<std::vector<const Stall*>> find_deadlocks(const std::vector<Stall>& stalls);

}  // namespace tacho
