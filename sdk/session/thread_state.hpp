// What the library keeps for a thread that has recorded. A forked child sees zeroes in its place.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "sdk/session/hidden_scopes.hpp"
#include "sdk/session/session.hpp"

namespace tacho {

// The fibers that a thread has entered and not left. Only the innermost runs.
struct FiberStack {
  [[nodiscard]] std::uint64_t& innermost() { return ids[(depth - 1) % ids.size()]; }

  std::array<std::uint64_t, 64> ids;
  std::uint32_t depth;
  std::uint32_t first_level;  // of the scopes that begin in this turn
  std::uint32_t turns;
  bool recorded;         // the stream knows that the innermost has been entered
  bool has_lost_events;  // its enter, or the end of one of its scopes, has been lost
};

struct ThreadState {
  // Moves the thread to the session `next`, whose reference it takes over, and releases the previous one.
  void join(Session* next);
  // Whether the slow path must run before the thread's next counted scope.
  [[nodiscard]] bool must_prepare_counting() const {
    return counted != nullptr ? counted->needs_preparing() : !tried_counting;
  }
  // Closes the thread's counters.
  void stop_counting();
  // Writes the stream's last records. Call it inside a visit.
  void end_stream();

  // Makes another lane current, with the same base. If the present one was interrupted, it is left stolen.
  void change_lane(Unit pinned);
  // Frees a stolen lane, once its interrupted write has finished or never will.
  void release_lane(Lane& stolen, bool session_is_open);

  [[nodiscard]] Block::State block_state() const {
    return {lane->block == nullptr ? 0 : lane->block->state.load(std::memory_order_relaxed)};
  }
  // Appends the slow path's own records. The caller has made sure that there is room.
  void write(std::span<const Word> words, int scopes = 0) const;

  std::array<Lane, 8> lanes;
  Lane* lane;
  Session* session;
  std::uint32_t epoch;   // in which `session` and `paused` were looked up
  std::uint32_t pauses;  // how many of the session's pauses the stream has recorded or started after
  bool paused;
  bool continues;  // an earlier stream of this thread has ended
  bool name_is_pending;
  bool noted_unmatched_end;
  StreamWriter stream;
  ThreadMeter meter;
  std::uint64_t lost;  // since its last `lost` event

  // The pool had no block for the thread. It does not ask again until the session's progress moves or this time comes.
  std::uint32_t pool_full_at;
  Nanos pool_full_until;

  std::atomic<std::uint32_t> tid;  // 0 while the state is free
  std::span<std::uint8_t> signal_stack;
  ThreadState* next_free;
  CountedScopes* counted;  // null until one of the threads that have had this state needed it
  bool tried_counting;
  FiberStack fibers;
  HiddenScopes hidden;
};

// Call all of this with signals blocked.

// Creates the calling thread's state, and gives the thread a signal stack if it has none. Null if there is no memory.
ThreadState* create_thread_state();
void destroy_thread_state(ThreadState& thread);

// Ends the streams of threads that have exited unnoticed, as happens when a thread records in its very last destructor.
void reap_dead_threads(Session& session);

// Call this in a forked child, which has none of its parent's threads.
void forget_thread_states();

}  // namespace tacho
