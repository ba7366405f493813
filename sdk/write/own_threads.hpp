// Starts Tacho's own threads in someone else's process, and tells when that is safe.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/file.hpp"

namespace tacho {

constexpr std::string_view kWriterThreadName = "tacho-writer";

// On Windows a new thread runs only once the loader's lock is free, and its creator may be holding that lock.
constexpr bool kThreadsStartLate = kOnWindows;

using ThreadHandle = std::uintptr_t;

// On Linux, call this first. It looks at the loaded modules, which takes the dynamic loader's lock.
void prepare_thread_creation();
// On Linux: starts a thread with a stack of known size. Returns nothing if the process may have no more threads.
std::optional<ThreadHandle> create_thread(void* (*run)(void*), void* argument);

// Starts a thread that calls `run(argument)`, which is the same function each time.
std::optional<ThreadHandle> start_writer_thread(void (*run)(void*), void* argument);
// Blocks all signals on the calling thread, and gives it its name and an ordinary priority.
void become_writer_thread();
// Gives the calling thread an empty descriptor table of its own. Returns whether that worked.
bool leave_descriptor_table();
// On Windows this does not wait, since a thread also needs the loader's lock in order to end.
void join_thread(ThreadHandle thread);

// This walks the stack, so a handler that was built without unwind tables goes unnoticed.
bool in_signal_handler();

// Whether the calling thread may hold a lock of the program's own allocator, which creating a thread would wait for.
// Call it with signals blocked. It can take 10 ms.
bool holds_allocator_lock();

// Whether the calling thread runs under a policy that puts it ahead of all ordinary threads.
bool has_real_time_priority();

bool is_single_threaded();

}  // namespace tacho
