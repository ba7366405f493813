// Handlers for the signals that end a process, which finish the trace first and change nothing else.
#pragma once

namespace tacho {

// A handler that has been installed over ours unseen is left alone, and ours stays under it.
void install_signal_handlers();
void remove_signal_handlers();

}  // namespace tacho
