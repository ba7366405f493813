// A copy of a trace with `symbols` records, so that it can be read without the binaries.
#pragma once

#include <string>
#include <vector>

#include "formats/read/trace_reader.hpp"

namespace tacho {

// `trace` is the one at `source_path`. Returns a sentence for each module that could not be named.
// Throws if the new file cannot be written.
std::vector<std::string> symbolize_trace(Trace& trace, const std::string& path);

}  // namespace tacho
