// What `tacho doctor` looks at on each system.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tacho {

struct Remedy {
  std::string when;
  std::string command;
};

struct Finding {
  bool ok = false;
  std::string detail;
  std::vector<Remedy> remedies = {};
};

struct Diagnostic {
  // A basic diagnostic needs no permission, so its failure is a fault of the setup. An extra only adds detail.
  enum class Kind { basic, extra };

  const char* name;
  Finding (*run)();
  Kind kind = Kind::basic;
  const char* gives = "";  // what a trace gains by it
};

// The diagnostics for what the kernel can add to a trace.
std::vector<Diagnostic> kernel_diagnostics();

// The command that sets a variable, in the syntax of this system's shell.
std::string command_to_set(const std::string& variable, const std::string& value);

// The last remedy is always to use another folder.
std::vector<Remedy> remedies_for_buffer_folder(std::uint64_t needed);

}  // namespace tacho
