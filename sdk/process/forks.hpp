// Gives a forked child a fresh start. It has none of its parent's session, and zeroes for the threads' states.
#pragma once

#include "sdk/session/lanes.hpp"

namespace tacho {

// Around fork(). Each blocks signals, since a handler that recorded would find its work half done.
void before_fork();
void after_fork_in_parent();
void after_fork_in_child();

// A child may enter the library before that last one has run, or without it after a raw system call. This catches up,
// and returns whether it had to.
bool notice_fork();

// Guards each way into the library from the program.
class EntryGuard : public ReentryGuard {
 public:
  EntryGuard() {
    if (!nested() && notice_fork()) lane_ = &fresh_lane;
  }
};

}  // namespace tacho
