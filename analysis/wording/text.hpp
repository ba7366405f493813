// Recorded bytes as text that is safe to show.
#pragma once

#include <array>
#include <string>
#include <string_view>

namespace tacho {

// A quick test for text that needs no escaping: the set of printable ASCII characters, with some left out.
class PrintableAscii {
 public:
  constexpr explicit PrintableAscii(std::string_view except = "") {
    for (char byte = ' '; byte <= '~'; ++byte)
      has_[static_cast<unsigned char>(byte)] = except.find(byte) == std::string_view::npos;
  }

  [[nodiscard]] bool has_all(std::string_view text) const {
    for (const unsigned char byte : text) {
      if (!has_[byte]) return false;
    }
    return true;
  }

 private:
  std::array<bool, 256> has_{};
};

inline constexpr PrintableAscii kPrintableAscii;

// Replaces what is not UTF-8 with U+FFFD.
std::string valid_utf8(std::string_view bytes);

// Valid UTF-8 in which control and bidirectional characters are spelt out, as \n, \x1b or \u202e.
std::string printable(std::string_view bytes);

// printable(), and short enough for a line.
std::string label(std::string_view bytes);

// A JSON string, with its quotes, that holds nothing that printable() would spell out.
std::string json_string(std::string_view bytes);

}  // namespace tacho
