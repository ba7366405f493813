// Takes buffers out of an ELF core file.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/recording.hpp"
#include "platform/mapping.hpp"

namespace tacho {

struct CoreContents {
  std::vector<Mapping> buffers;  // a copy of each recording's
  std::optional<Crash> crash;    // without a time or a stack; absent if the core was taken from a live process
};

// Throws if the file is not a core file, or holds no complete buffer.
CoreContents read_core(const std::string& path);

}  // namespace tacho
