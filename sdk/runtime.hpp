// The process's one recording at a time: when it starts, pauses and ends, and what outlives it. All with signals
// blocked.
//
// Lock order: the control lock (starting and stopping, which take a while), then a session's, then the state lock or
// the metadata lock.
#pragma once

#include <tacho/tacho.h>

#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/write/about.hpp"
#include "platform/sync.hpp"
#include "platform/text.hpp"
#include "sdk/lanes.hpp"

namespace tacho {

struct Session;
struct SharedDescriptor;

struct Present {
  Session* session;  // null if nothing records; else the caller now holds a reference
  std::uint32_t epoch;
  bool paused;
};

// If `may_start`, first starts the recording that the environment or the parent process asks for.
Present find_recording(bool may_start);

bool start_recording(const tacho_options& options, Message& error);
// `detail` is empty at exit.
void stop_recording(std::string_view detail, const SignalsBlocked& blocked);
bool has_writer_thread();
// Whether the last recording was started by this process, and not by its parent.
bool has_recorded_here();

// Before any recording, this sets how the next one starts.
void set_paused(bool paused);
void set_paused(Session& session, bool paused);

void set_metadata(std::string_view key, std::string_view value);
void publish_description(Session& session);

// Makes each thread's next event take the slow path.
void send_threads_to_slow_path();

// For a process that exits without having recorded. Its children may have, and have left their buffers behind.
void recover_dead_relatives();

// For a signal handler: the session with a reference, or null.
Session* session_for_handler();
// The process is about to die of a signal. The second finishes the trace, in bounded time.
void announce_death(std::uint32_t tid);
void finish_before_death(Session& session);
// Holds a recording thread while that happens, so that the program takes no event for recorded that the trace lacks.
void await_death();

// Remembers where relative paths start, before the program can change its directory.
void note_working_directory();
// When the module is unloaded without ever having recorded.
void free_runtime();

// For sdk/forks.hpp. While the runtime is held, other threads leave the metadata alone, so that the child's copy is
// whole. The first gives the trace's descriptor, or nothing if it could not get hold.
std::optional<SharedDescriptor> hold_runtime_for_fork();
bool holds_runtime_for_fork();
void release_runtime_after_fork();
void reset_runtime_in_child();

}  // namespace tacho
