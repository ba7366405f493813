// The whole terminal, for as long as this object lasts. What was on it before comes back afterwards.
#pragma once

#include <cstddef>
#include <string_view>

#include "formats/time.hpp"

namespace tacho {

// The terminal's second screen, without a cursor, and with long lines cut off at its edge.
constexpr std::string_view kEnterScreen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view kLeaveScreen = "\x1b[?7h\x1b[?25h\x1b[?1049l";

class Screen {
 public:
  Screen();
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  [[nodiscard]] static std::size_t lines();

  // Returns false if the user has pressed `q` or a signal asks to stop. It returns sooner when the size changes.
  static bool wait(Nanos duration);
};

}  // namespace tacho
