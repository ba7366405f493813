// The lines of `tacho dump`.
#pragma once

#include <string>
#include <vector>

#include "formats/read/trace_reader.hpp"
#include "tools/output/output.hpp"

namespace tacho {

// Writes every event as a line of JSON. Returns a sentence for each thing that could not be decoded or named.
std::vector<std::string> write_dump(Trace& trace, Output& out);

}  // namespace tacho
