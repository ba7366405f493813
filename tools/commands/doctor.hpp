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
  // A basic one needs no permission, and its failure is a fault of the machine's setup. An extra only adds detail.
  enum class Kind { basic, extra };

  const char* name;
  Finding (*run)();
  Kind kind = Kind::basic;
  const char* gives = "";  // what a trace gains by it
};

// Those of what the kernel can add to a trace.
std::vector<Diagnostic> kernel_diagnostics();

// As the system's shell has it.
std::string command_to_set(const std::string& variable, const std::string& value);

// The last one is to use another folder.
std::vector<Remedy> remedies_for_buffer_folder(std::uint64_t needed);

}  // namespace tacho
