// Decides whether and when this process is recorded. The library is loaded into every child of the program, and most of
// those are shells and small tools that nobody wants a trace of.
//
// A frame or a turn of an event loop starts the recording in any process but a shell. Until then, a starter thread
// polls the process's CPU time and sleeps, and starts the recording once ProcessRole::has_done_enough().
#pragma once

#include <atomic>
#include <cstdint>

namespace tacho::preload {

enum class State : std::uint32_t {
  off,        // permanently, or because the library's constructor has not run yet
  undecided,  // calls are timed, and may start the recording
  starting,
  recording,
};
extern constinit std::atomic<State> state;  // `recording` publishes the recording

// Changes with each recording, so that a thread knows which of its scopes are still open.
extern constinit std::atomic<std::uint32_t> recording_number;

inline bool is_off() { return state.load(std::memory_order_relaxed) == State::off; }

// What the process has been seen to do, in rising order. The trace's metadata `preload` has the highest.
enum class ProgramKind { calls, loop, frames };

// Each starts the recording if the activity calls for it, preserves errno, and returns whether the process records.
bool record_activity(ProgramKind activity);
bool record_long_call(bool may_start);

// Does nothing in a child of vfork().
void flush_recording();

// Call this in a forked child, which has none of its parent's threads.
void watch_forked_child();

// Ends Tacho's threads, and with them any recording. A frame or a loop may start another, unless `permanently` is set.
// Returns whether there were any threads.
bool end_own_threads(bool permanently);

// Call this if the program has its own copy of Tacho. The preloaded copy turns itself off, unless it is recording.
void yield_to_program();

}  // namespace tacho::preload
