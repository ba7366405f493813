// Reads the small files that people write for the command, such as budgets and profiles.
#pragma once

#include <string>

namespace tacho {

// Both functions throw if the file cannot be read, or is larger than 16 MiB. The file may be a pipe.
std::string read_small_file(const std::string& path);

// Returns UTF-8 without a byte order mark. A file with the mark of UTF-16 is converted.
std::string read_small_text(const std::string& path);

}  // namespace tacho
