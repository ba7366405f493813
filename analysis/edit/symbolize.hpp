// A copy of a trace with `symbols` records, so that it can be read without the binaries.
#pragma once

#include <string>
#include <vector>

#include "formats/read/trace_reader.hpp"

namespace tacho {

// `reader` is at the start of the trace at `source_path`. Returns a sentence for each module that could not be named.
// Throws if the new file cannot be written.
std::vector<std::string> symbolize_trace(TraceReader& reader, const std::string& source_path, const std::string& path);

}  // namespace tacho
