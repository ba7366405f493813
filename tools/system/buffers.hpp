// Finds the buffer files of live and dead processes.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "collectors/ftrace/ftrace_salvage.hpp"
#include "formats/write/recovery.hpp"

namespace tacho {

// How long to wait for another process that is recovering the same buffer.
constexpr Nanos kRecoveryTimeout = 30 * kSecond;

// TACHO_BUFFER_DIR, or its default.
std::string buffer_folder();

// Finishes a trace from the buffer file that the trace names, even outside the buffer folder.
Recovered recover_trace(const std::string& path);

// A buffer for each copy of the library that records in the process, which may be in a container. Throws if there is
// none.
std::vector<BufferFile> buffers_of_process(std::size_t pid);

}  // namespace tacho
