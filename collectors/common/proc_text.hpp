// Takes words and numbers out of the text files of /proc and /sys.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "platform/text.hpp"

namespace tacho {

inline std::string_view take_word(std::string_view& text) {
  text = trim(text);
  return take_until(text, " \t\n");
}

// The word that comes after `skipped` others.
inline std::optional<std::uint64_t> number_in(std::string_view text, int skipped = 0) {
  while (skipped-- > 0) take_word(text);
  std::uint64_t number = 0;
  return parse_number(take_word(text), number) ? std::optional(number) : std::nullopt;
}

// Removes a word from the text, and parses it as a hex number with or without 0x.
inline bool take_hex(std::string_view& text, std::uint64_t& number) {
  if (text.starts_with("0x")) text.remove_prefix(2);
  return parse_number(take_until(text, " \n"), number, 16);
}

// The number in the line whose first word is `key`.
inline std::optional<std::uint64_t> value_of(std::string_view text, std::string_view key, std::uint64_t scale = 1) {
  while (!text.empty()) {
    std::string_view line = take_until(text, "\n");
    if (take_word(line) != key) continue;
    if (const std::optional<std::uint64_t> number = number_in(line)) return *number * scale;
  }
  return std::nullopt;
}

}  // namespace tacho
