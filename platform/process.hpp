// This process's identity and environment. Text is UTF-8 on Windows too.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "platform/text.hpp"

namespace tacho {

std::uint32_t current_pid();
// Identifies the pid namespace. Returns nothing if it is not known.
std::optional<std::uint64_t> pid_namespace();

FixedText<256> program_name();
FixedText<256> host_name();
std::string_view system_name();
// On Linux only: the major and the minor number.
std::pair<int, int> kernel_version();

// Null if it is not set; a set-uid program sees none. Valid until the variable changes.
const char* environment_variable(const char* name);

// Where buffers are kept unless TACHO_BUFFER_DIR says otherwise.
Path default_buffer_folder();

}  // namespace tacho
