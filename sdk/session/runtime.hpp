// The process's active session, whether it is paused, and the *epoch*: a number that changes whenever either does, so
// that threads and sites drop what they have cached. Call all of this with signals blocked.
//
// Lock order: the control lock, then a session's locks, then the state lock in runtime.cpp or the metadata's lock.
#pragma once

#include <cstdint>

#include "sdk/session/session.hpp"

namespace tacho {

// How long a signal handler waits for a lock, whose holder may be the thread that crashed.
constexpr Nanos kHandlerLockTimeout = 200 * kMillisecond;
// How long a dying process waits for its trace to make progress.
constexpr Nanos kCrashTimeout = 1500 * kMillisecond;

enum class RuntimeState {
  undecided,  // the environment has not been read yet
  inherited,  // the parent was recording, so the first event starts a recording with its settings
  off,
  recording,
};
RuntimeState runtime_state();

// Hold this to start or stop a recording, and so to call active_session(), activate() and switch_off().
Mutex& control_lock();
Session* active_session();
void activate(Session& session);
void switch_off();

struct ActiveSession {
  Session* session;  // null if nothing records; otherwise the caller now holds a reference
  std::uint32_t epoch;
  bool paused;
};
ActiveSession retain_active_session(Nanos timeout = Mutex::kDefaultTimeout);
// Like retain_active_session(), for a signal handler. Returns null for a session of the parent process.
Session* retain_session_in_handler();

bool has_writer_thread();
// Whether the last recording was started by this process, and not by its parent.
bool has_recorded_here();

// Before any recording, this sets how the next one starts.
void set_paused(bool paused);
// What set_paused() last asked for, or `otherwise` if it has not been called for this recording.
bool is_paused_or(bool otherwise);
// Pauses or resumes the session if another process has asked for that through its buffer.
void apply_pause_request(Session& session);

// Makes each thread's next event take the slow path.
void send_threads_to_slow_path();

// Tells the other threads that the process is about to die of a signal on thread `tid`. See await_death().
void announce_death(std::uint32_t tid);
// Blocks a recording thread while the trace of a dying process is finished, so that the program never gets past an
// event that the trace lacks.
void await_death();

// Returns whether the parent was recording.
bool reset_runtime_in_child();

}  // namespace tacho
