// Runs a program as if it had been started in this process's place.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tacho {

struct EndedChild {
  std::uint32_t pid;
  int wait_status;
};

// Signals that are sent to this process go on to the child; from here on, they no longer end
// this one, which has the child's trace to finish. Throws if the program cannot be started.
EndedChild run_child(const std::vector<std::string>& command, bool output_to_stderr);

// If the wait status has a signal, kills this process with the same signal. Otherwise returns the exit status.
int exit_like_child(int wait_status);

}  // namespace tacho
