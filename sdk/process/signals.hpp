// Handlers for the signals that end a process, which finish the trace first and change nothing else.
#pragma once

#include "sdk/session/runtime.hpp"
#include "sdk/write/live_recording.hpp"

namespace tacho {

// If a handler was installed over ours without going through the wrappers, removal leaves both in place.
void install_signal_handlers();
void remove_signal_handlers();

// Finishes the trace of a process that is about to die, in bounded time.
inline void finish_before_death(Session& session) {
  session.close(0);
  LiveRecording::of(session).finish({"signal"}, kCrashTimeout);
}

}  // namespace tacho
