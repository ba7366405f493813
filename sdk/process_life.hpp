// Ties the library to the life of the process and its threads: loading, fork, thread exit, unloading and exit.
#pragma once

#include <pthread.h>

#include <string_view>

namespace tacho {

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

// Blocks all signals, takes a name and an ordinary priority, and leaves the program's table of descriptors for an empty
// one. Returns whether that last worked.
bool become_writer_thread();
void join_thread(pthread_t thread);

// For the writer to call now and then, in case the main thread has ended unannounced.
void watch_for_orphaning();

bool is_single_threaded();

}  // namespace tacho
