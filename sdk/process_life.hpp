// Ties the library to the life of the process and its threads: loading, fork, thread exit, unloading and exit.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/file.hpp"

namespace tacho {

class Writer;

// Before a recording starts, with no lock held, since it takes the dynamic loader's. The module then stays loaded: its
// thread and its signal handlers could not safely be taken from a process that has chained to them.
void prepare_process();
void watch_forks();
void recording_started(bool with_thread);

// Has end_thread() called when the calling thread ends.
void call_at_thread_exit();

// The name that the program has given the calling thread. Setting it uses the heap.
std::string_view own_given_name();
void set_own_given_name(std::string_view name);

// The `module` about records, where the system lists every module in every trace. They only grow.
Bytes module_records();

// On Windows a new thread runs only once the loader's lock is free, and the thread that made it may be holding that.
constexpr bool kThreadsStartLate = kOnWindows;

using ThreadHandle = std::uintptr_t;
// It calls run_thread(). Nothing if the process may have no more threads.
std::optional<ThreadHandle> start_writer_thread(Writer& writer);
// Blocks all signals, and takes a name and an ordinary priority.
void become_writer_thread();
// For an empty one of the thread's own. Returns whether that worked.
bool leave_descriptor_table();
// Where threads start late they end late too, and are not waited for.
void join_thread(ThreadHandle thread);

// By the frames on the stack, so a handler that was built without unwind tables goes unnoticed.
bool in_signal_handler();

// Whether the calling thread may hold a lock of the program's own allocator, which creating a thread would wait for.
// With signals blocked. It can take 10 ms.
bool holds_allocator_lock();

// Whether the calling thread runs under a policy that puts it ahead of all ordinary threads.
bool has_real_time_priority();

bool is_single_threaded();

}  // namespace tacho
