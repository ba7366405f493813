// Handlers for the signals that end a process, which finish the trace first and change nothing else.
#pragma once

namespace tacho {

// One thread at a time. A handler that the program has installed over ours is left alone, and ours stays under it.
void install_signal_handlers();
void remove_signal_handlers();

}  // namespace tacho
