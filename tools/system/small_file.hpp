// Reads the small files that people write for the command, such as budgets and profiles.
#pragma once

#include <string>

namespace tacho {

// Both throw if the file cannot be read, or is larger than 16 MiB. It may be a pipe.
std::string read_small_file(const std::string& path);

// As UTF-8, without a byte order mark. A file that has the mark of UTF-16 is read as that.
std::string read_small_text(const std::string& path);

}  // namespace tacho
