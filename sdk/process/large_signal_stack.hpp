// Lets a signal handler leave an alternate stack that is too small for its work. Linux only.
#pragma once

namespace tacho {

// Calls `function(argument)` on a large stack, which becomes the thread's alternate stack for the call. If the function
// jumps out, the large stack stays installed, but sigaltstack() still reports the program's own.
void call_on_large_signal_stack(void (*function)(const void*), const void* argument);

}  // namespace tacho
