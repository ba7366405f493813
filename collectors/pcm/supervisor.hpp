// The process between the traced program and a HelperProgram.
#pragma once

#include <array>
#include <cstdint>

namespace tacho {

// All that the minder is told. It must be in memory that a child gets a copy of.
struct MinderPlan {
  // The minder's exit status is the helper's, or this and the signal that killed it.
  static constexpr int kSignalled = 128;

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
int start_minder(MinderPlan& plan);

}  // namespace tacho
