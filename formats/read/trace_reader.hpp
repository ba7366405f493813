// One pass over a trace, as a stream of events for each group of recordings. In a group, time never falls and each
// thread's scopes nest.
//
// Chunks are decoded in parallel, but the events do not depend on the number of threads. Memory follows the number of
// names and of live threads, not the length of the trace.
#pragma once

#include <span>
#include <vector>

#include "formats/read/event_maker.hpp"

namespace tacho {

class TraceReader {
 public:
  explicit TraceReader(Trace& trace, const ReadOptions& options = {})
      : trace_(trace), only_group_(options.group), maker_(trace, options) {}

  [[nodiscard]] const Trace& trace() const { return trace_; }

  // Those that this pass reads. Work that is done for each pass should go by these, since a folder of traces may take
  // a pass for each of its groups.
  [[nodiscard]] RecordingRange recordings() const {
    return only_group_ ? trace_.recordings_of(*only_group_)
                       : RecordingRange{trace_.recordings().begin(), trace_.recordings().end()};
  }

  // The group's next event, valid until the next call; null at the group's end. Damage never throws.
  const Event* next() { return maker_.next(); }

  // Goes on to the next group, if there is one. All threads of the one before are gone, and their slots are used again.
  bool next_group() { return maker_.next_group(); }
  const Event* next_of_any_group() {
    const Event* event = next();
    while (event == nullptr && next_group()) event = next();
    return event;
  }
  [[nodiscard]] std::size_t group() const { return maker_.group(); }

  // Where the last event is stored, or was if it is a restored begin. After next_run(), that is the run's last end.
  [[nodiscard]] EventPosition place_of_last() const { return maker_.place_of_last(); }

  // Adds a chunk of a recording that is still being made. Use next_before() then, since next() would end the pass.
  void add_chunk(PlannedChunk chunk) { maker_.add_chunk(std::move(chunk)); }

  // Passes the plain scopes that directly follow the last event on its thread and end before `until`, which next() then
  // does not give. A run may reach past other threads' events, but never past one that concerns its own thread, such as
  // a context switch. At least `spared` events of the thread follow it.
  ScopeRun next_run(Nanos until = kNever, std::size_t spared = 0) { return maker_.next_run(until, spared); }

  // A quick test of whether next_run() may have anything to give.
  [[nodiscard]] bool at_plain_scope() const { return maker_.at_plain_scope(); }

  // After that test has passed: what ScopeRun::may_recurse would be.
  [[nodiscard]] bool may_recurse() const { return maker_.may_recurse(); }

  // The scopes of parked fibers that the last call of next() has given up, because they may have ended unseen or the
  // trace has. Their slots may be taken again from that call's event on.
  [[nodiscard]] std::span<const OpenScope> abandoned() const { return maker_.abandoned(); }

  // How many times so far events have been lost or a pause has ended: what began before may have ended unseen.
  [[nodiscard]] std::uint64_t breaks() const { return maker_.breaks(); }

  // The same for the program's own events in one recording, with damage counted too and each pause only once.
  [[nodiscard]] std::uint64_t interruptions(const Recording& recording) const {
    return maker_.interruptions(recording);
  }

  // The thread that has this tid at the current event, or null.
  [[nodiscard]] const Thread* find_thread(const Recording& recording, std::uint32_t tid) const {
    return maker_.find_thread(recording, tid);
  }

  // The thread of the trace that any event is on or about; null if there is none.
  [[nodiscard]] const Thread* thread_of(const Event& event) const {
    if (event.thread != nullptr) return event.thread;
    const bool ours = event.bits(Field::owner) == static_cast<std::uint64_t>(KernelOwner::this_process);
    return ours ? find_thread(*event.recording, event.number(Field::tid)) : nullptr;
  }

  // The rest is for those who take the reader's state at some time, as a cut does.

  // Like next(), but gives null as soon as all events before `until` have been given, and can then go on.
  const Event* next_before(Nanos until) { return maker_.next_before(until); }

  // The segment that the last event came from, and its place there. An event that the reader makes up has no place.
  [[nodiscard]] const Segment* segment() const { return maker_.segment(); }
  [[nodiscard]] std::optional<EventPosition> position() const { return maker_.position(); }

  // The first event in a thread's stream that has not had its effect yet. The thread must have a stream.
  [[nodiscard]] EventPosition next_position(const LiveThread& thread) const { return maker_.next_position(thread); }

  [[nodiscard]] const Threads& threads() const { return maker_.threads(); }
  [[nodiscard]] const ByLink<Fibers::Parked>& parked_fibers() const { return maker_.fibers().parked(); }

 private:
  const Trace& trace_;
  std::optional<std::size_t> only_group_;
  EventMaker maker_;
};

}  // namespace tacho
