// Several traces as one.
#pragma once

#include <string>
#include <vector>

#include "formats/read/trace.hpp"

namespace tacho {

// Empty if all the recordings are of one boot of one machine. Otherwise it says which are not.
std::string clock_problem(const Trace& trace);

// Writes all the recordings to a new file, and returns remarks on them. Throws if the file cannot be written.
std::vector<std::string> merge_traces(Trace& trace, const std::string& path);

}  // namespace tacho
