// Starts Tacho's own threads in someone else's process.
#pragma once

#include <pthread.h>

#include <optional>

namespace tacho {

// Looks at the loaded modules, which takes the dynamic loader's lock. Call it before the functions below.
void prepare_thread_creation();

// Nothing if the process may have no more threads.
std::optional<pthread_t> create_thread(void* (*run)(void*), void* argument);

// On such a thread, at its start: keeps its stack out of what mlockall() locks.
void mark_own_stack();

}  // namespace tacho
