// The `tacho view` command for a range, for the user to paste.
#pragma once

#include <string>

#include "formats/time.hpp"

namespace tacho {

// `range` counts from the trace's start, and is widened to whole microseconds.
std::string view_command(const std::string& path, TimeRange range);

}  // namespace tacho
