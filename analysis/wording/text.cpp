#include "analysis/wording/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

namespace tacho {
namespace {

constexpr std::size_t kLabelBytes = 200;

// Ranges of the characters that control a terminal or reorder a line. UTF-8 sorts by bytes in code point order.
constexpr std::array<std::pair<std::string_view, std::string_view>, 6> kControlCharacters = {{
    {{"\0", 1}, "\x1f"},
    {"\x7f", "\xc2\x9f"},
    {"\xd8\x9c", "\xd8\x9c"},
    {"\xe2\x80\x8e", "\xe2\x80\x8f"},
    {"\xe2\x80\xa8", "\xe2\x80\xae"},  // NOLINT(misc-misleading-bidirectional)
    {"\xe2\x81\xa6", "\xe2\x81\xa9"},  // NOLINT(misc-misleading-bidirectional)
}};

bool continues_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

bool is_control(std::string_view character) {
  return std::any_of(kControlCharacters.begin(), kControlCharacters.end(),
                     [&](const auto& range) { return range.first <= character && character <= range.second; });
}

std::string quoted(std::string_view bytes, bool ascii) {
  return nlohmann::json(bytes).dump(-1, ' ', ascii, nlohmann::json::error_handler_t::replace);
}

std::string spelt_out(std::string_view character) {
  if (character.size() == 1 && character != "\n" && character != "\r" && character != "\t") {
    return fmt::format("\\x{:02x}", static_cast<int>(character.front()));
  }
  const std::string escape = quoted(character, true);
  return escape.substr(1, escape.size() - 2);
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  if (std::all_of(bytes.begin(), bytes.end(), [](unsigned char byte) { return byte < 0x80; })) {
    return std::string(bytes);
  }
  return nlohmann::json::parse(quoted(bytes, false)).get<std::string>();
}

std::string printable(std::string_view bytes) {
  if (kPrintableAscii.has_all(bytes)) return std::string(bytes);
  const std::string text = valid_utf8(bytes);
  std::string shown;
  for (auto at = text.begin(); at != text.end();) {
    const auto next = std::find_if_not(at + 1, text.end(), continues_character);
    const std::string_view character(at, next);
    shown += is_control(character) ? spelt_out(character) : std::string(character);
    at = next;
  }
  return shown;
}

std::string label(std::string_view bytes) {
  if (bytes.empty()) return "(unnamed)";
  if (bytes.size() <= kLabelBytes) return printable(bytes);
  std::size_t size = kLabelBytes;
  while (size > kLabelBytes - 3 && continues_character(bytes[size])) --size;
  return printable(bytes.substr(0, size)) + "...";
}

std::string json_string(std::string_view bytes) {
  std::string text = quoted(bytes, false);
  return printable(text) == text ? text : quoted(bytes, true);
}

}  // namespace tacho
