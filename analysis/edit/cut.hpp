// A range of a trace as a trace of its own.
#pragma once

#include <string>
#include <vector>

#include "formats/read/trace.hpp"

namespace tacho {

// Writes the events in `ranges` to a new file at `path`, without what the trace's redaction withholds. Throws if no
// recording reaches into its range, or the file cannot be written. Returns a sentence for each thing that had to be
// left out, which is also a note in the new trace.
std::vector<std::string> cut_trace(Trace& trace, const GroupRanges& ranges, const std::string& path);

}  // namespace tacho
