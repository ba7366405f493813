// A range of a trace as a trace of its own.
#pragma once

#include <string>
#include <vector>

#include "formats/read/trace.hpp"

namespace tacho {

// Writes the events in `range` to a new file at `path`. `source_path` is the trace's own. Throws if no recording
// reaches into the range, or the file cannot be written. Returns a sentence for each thing that had to be left out,
// which is also a note in the new trace.
std::vector<std::string> cut_trace(Trace& trace, const std::string& source_path, TimeRange range,
                                   const std::string& path);

}  // namespace tacho
