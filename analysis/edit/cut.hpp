// A range of a trace as a trace of its own.
#pragma once

#include <string>

#include "analysis/edit/stored_trace.hpp"
#include "analysis/model/thread_clock.hpp"

namespace tacho {

// Writes the events in `range`, whose times are on the trace's clock, to a new file. Throws if no recording reaches
// into the range, or the file cannot be written. Afterwards source.damage() is complete for what was read.
// Returns a sentence for each thing that was left out, which is also a note in the new trace.
std::vector<std::string> cut_trace(StoredTrace& source, TimeRange range, const std::string& path,
                                   const Progress& progress = {});

}  // namespace tacho
