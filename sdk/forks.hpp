// Gives a forked child a fresh start. It has none of its parent's session, and zeroes for the threads' states.
#pragma once

#include "sdk/lanes.hpp"

namespace tacho {

// Around fork(). Each blocks signals, since a handler that recorded would find its work half done.
void before_fork();
void after_fork_in_parent();
void after_fork_in_child();

// A child may come into the library before that last one, or through a raw system call without it. The first is for a
// recording that starts, and is false if there is no memory; the second is for each way in.
bool watch_for_raw_forks();
void notice_fork(Lane*& lane);

// Such a child runs in its parent's memory until it calls exec, so it must neither start a recording nor join one.
bool is_child_of_vfork();

}  // namespace tacho
