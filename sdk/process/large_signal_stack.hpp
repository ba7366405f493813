// Lets a signal handler leave an alternate stack that is too small for its work. Linux only.
#pragma once

namespace tacho {

// Calls `function(argument)` on a large stack, which is the thread's alternate stack meanwhile. It stays so if the
// function jumps out, but sigaltstack() goes on showing the program its own.
void call_on_large_signal_stack(void (*function)(const void*), const void* argument);

}  // namespace tacho
