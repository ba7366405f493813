// Turns the marks of each frame series into frames.
//
// A series belongs to its process, and any thread may mark it. A frame whose two marks are on different threads is
// taken to be on the first until that thread's last event in the frame, and on the second from then on.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "analysis/model/long_gaps.hpp"
#include "analysis/model/scope.hpp"

namespace tacho {

struct Frame : LooseScope {
  std::uint64_t number = 0;                 // in its series and its file, from 0
  std::optional<std::uint64_t> fiber = {};  // that made both of its marks
  Origin last_thread = {};                  // that ended it
  std::optional<Nanos> handover = {};       // when it moved from the thread of its `origin` to the thread that ended it
  std::vector<LongGap> gaps = {};           // of the thread that ended it
};

class Frames {
 public:
  // Call for every event of a thread but a scope's. Returns the frame that the event ends, if it is a mark and the one
  // before it is known. Its arguments are valid until the next mark.
  std::optional<Frame> add(const Event& event, const ThreadClock& clock) {
    const bool concerns_frames =
        event.type == EventType::frame || !is_program_event(event.type) || event.thread->holes > 0;
    return concerns_frames ? follow(event, clock) : std::nullopt;
  }

  // The thread that began the frame which this mark ends, if it is still alive.
  [[nodiscard]] const Thread* last_marker(const Event& mark) const;

  void thread_done(const Thread& thread, bool exited);

  // The frames in which a trace was cut short. A series that stayed on one thread may also just have stopped, as it has
  // if that thread has since ended or made a whole frame of another.
  [[nodiscard]] std::vector<Frame> unfinished() const;

 private:
  struct Reading {
    Nanos time = 0;
    OffCpu off;
  };
  struct ThreadState {
    const Thread* thread = nullptr;  // both are null once the thread has ended
    const ThreadClock* clock = nullptr;
    Nanos last_event = 0;          // its own; set when it ends
    std::deque<Reading> readings;  // of its clock, at its latest marks and switches
    bool exited = false;
    std::uint64_t holes = 0;
    Nanos last_loss = -1;    // when it last showed that some of its events are missing
    Nanos moved_on = 0;      // it is in no frame that began before this
    std::size_t frames = 0;  // the open ones that it began

    void read(Nanos time);
    [[nodiscard]] OffCpu between(Nanos from, Nanos to) const;
  };
  struct Mark {
    const Site* site = nullptr;
    Nanos time = 0;
    Origin thread;
    OffCpu off;
    std::uint64_t pauses = 0;
    std::optional<std::uint64_t> fiber = {};
  };
  struct FrameSeries {
    std::optional<Mark> mark;
    std::uint64_t marks = 0;
    HeldArguments arguments;          // of the mark
    std::set<std::uint64_t> markers;  // the serials of the live threads that have marked it
    bool has_loss = false;            // one of them has lost events since the mark
    bool changes_threads = false;     // in its last frame
  };

  std::optional<Frame> follow(const Event& event, const ThreadClock& clock);
  void note_loss(const Event& event, ThreadState& state);
  std::optional<Frame> mark(const Event& event, ThreadState& state);
  static void divide(Frame& frame, ThreadState& first, const ThreadState& second);

  std::map<std::uint64_t, ThreadState> threads_;   // by serial: those that are alive, or began an open frame
  std::map<std::uint32_t, std::uint64_t> pauses_;  // by recording
  std::map<std::pair<std::uint32_t, NameId>, FrameSeries> series_;
  HeldArguments ended_arguments_;
};

}  // namespace tacho
