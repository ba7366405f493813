// The process between the traced program and a HelperProgram.
#pragma once

#include <array>
#include <cstdint>

#include "formats/time.hpp"

namespace tacho {

// The supervisor's instructions and its stack. They must be in memory that a cloned child gets a copy of.
struct SupervisorPlan {
  // The supervisor's exit status is the helper's, or this and the signal that killed it.
  static constexpr int kSignalled = 128;
  // The helper gets SIGTERM, so that it can restore the hardware's settings, and SIGKILL after this long.
  static constexpr Nanos kGrace = 600 * kMillisecond;

  int program_pid;
  int output;
  int errors;
  int kept;
  std::array<const char*, 1024> arguments;
  std::array<const char*, 16384> environment;
  std::array<char, 16384> strings;
  alignas(16) std::array<std::uint8_t, 256 << 10> stack;
};

// Returns its pid, or -1 and sets errno. SIGTERM asks it to end the helper.
int start_supervisor(SupervisorPlan& plan);

}  // namespace tacho
