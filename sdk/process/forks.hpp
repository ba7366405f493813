// Gives a forked child a fresh start. It has none of its parent's session, and zeroes for the threads' states.
#pragma once

#include "sdk/session/lanes.hpp"

namespace tacho {

// The pthread_atfork() handlers. Each blocks signals, since a signal handler that recorded would see half-done work.
void before_fork();
void after_fork_in_parent();
void after_fork_in_child();

// A child may enter the library before after_fork_in_child() has run, or after a raw system call that skips it. This
// calls it if so, and returns whether it did.
bool notice_fork();

// Every entry point of the library holds one of these.
class EntryGuard : public ReentryGuard {
 public:
  EntryGuard() {
    if (!nested() && notice_fork()) lane_ = &fresh_lane;
  }
};

}  // namespace tacho
