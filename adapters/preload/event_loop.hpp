// Finds a thread's event loop among its calls of epoll_wait(), poll() and select(). Each turn of the loop is the scope
// `loop`, and the wait between two turns is a scope in the category `idle`. Any other such call is an ordinary wait.
#pragma once

namespace tacho::preload {

// For a thread that presents frames. Its calls of poll() wait for the display server, in the middle of a frame.
void leave_event_loop();

}  // namespace tacho::preload
