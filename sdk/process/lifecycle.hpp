// Starts and stops the process's recording: on request, at the first event, and when the process or its main thread
// ends. Call all of this with signals blocked.
#pragma once

#include <tacho/tacho.h>

#include <string_view>

#include "sdk/session/runtime.hpp"

namespace tacho {

// If `may_start`, this first starts the recording that the environment or the parent process asks for.
ActiveSession find_recording(bool may_start);

bool start_recording(const tacho_options& options, Message& error);
// `detail` is empty at exit.
void stop_recording(std::string_view detail, const SignalsBlocked& blocked);

// Does the writer's work on a recording thread, which must hold a Session::Visit.
void do_writer_work(Session& session);

// Called at exit if this process has not recorded. Its children may have, and may have left their buffers behind.
void recover_buffers_of_children();
// Remembers where relative paths start, before the program can change its directory.
void note_working_directory();
// Ends the calling thread's stream, from the thread's destructor.
void end_thread();

// The functions below have one implementation for each OS.

// Call this before a recording starts, with no lock held, since it takes the dynamic loader's lock. It pins the library
// in memory: the writer thread and the signal handlers could not be removed safely if it were unloaded.
void prepare_process();
void watch_forks();
void recording_started(bool with_thread);

// Arranges for end_thread() to be called when the calling thread ends.
void call_at_thread_exit();

// The name that the program has given the calling thread. Setting it uses the heap.
std::string_view own_given_name();
void set_own_given_name(std::string_view name);

}  // namespace tacho
