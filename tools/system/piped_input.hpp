// Commands read a trace several times and out of order, so one that comes through a pipe is first copied to a file.
#pragma once

#include <string>

namespace tacho {

// The path itself, unless it is "-" for standard input, or a pipe. Those are copied, once each, to a temporary file
// that lasts as long as this process. Throws if that fails.
std::string seekable_path(const std::string& path);

}  // namespace tacho
