// The note in the buffer that says which signal ended the process. It is written before the program's own handler runs,
// since that may never return, and is withdrawn if the program recovers. A signal handler may call all of this.
#pragma once

#include "platform/sync.hpp"
#include "sdk/stack.hpp"

namespace tacho {

struct Session;

enum class Finality { undecided, fatal };

// The first fatal note stands.
void note_crash(Session& session, const Fault& fault, Finality finality);

// Each of these concerns only an undecided note of the calling thread. The thread is still in the handler for as long
// as the signal was blocked on the way here. A handler with SA_NODEFER leaves it unblocked, and is told by its frame.
void note_handler_frame(Session& session, const void* frame);
void clear_crash_note(Session& session);
void withdraw_crash_note(Session& session, const SignalsBlocked& blocked);
bool is_handling_crash(Session& session, const SignalsBlocked& blocked);

// A process that has outlived a fault by a long time has recovered from it.
void expire_crash_note(Session& session);

// A session's part of it.
struct CrashState {
  std::atomic<std::uint32_t> tid = 0;  // of the note that stands; 0 if none does
  std::atomic<int> signal = 0;
  std::atomic<std::int64_t> time = 0;
  std::atomic<std::uintptr_t> handler_frame = 0;
  std::atomic<bool> fatal = false;
  bool has_stack = false;
  std::int64_t last_walk = 0;
  Mutex mutex;  // taken before Storage's
};

}  // namespace tacho
