// Recorded bytes as text that is safe to show.
#pragma once

#include <string>
#include <string_view>

namespace tacho {

// Replaces what is not UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view bytes);

// Valid UTF-8 in which control and bidirectional characters are spelt out, as \n, \x1b or \u202e.
std::string printable(std::string_view bytes);

// printable(), and short enough for a line.
std::string label(std::string_view bytes);

// A JSON string, with its quotes, that holds nothing that printable() would spell out.
std::string json_string(std::string_view bytes);

}  // namespace tacho
