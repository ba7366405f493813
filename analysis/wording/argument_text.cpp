#include "analysis/wording/argument_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "analysis/wording/units.hpp"

namespace tacho {

std::string bytes_text(const Argument& argument) {
  if (argument.type == FieldType::binary) {
    std::string digits;
    for (const char byte : argument.bytes) digits += fmt::format("{:02x}", static_cast<unsigned char>(byte));
    return digits;
  }
  if (argument.type != FieldType::id128) return fmt::format("{}{}", argument.bytes, argument.cut ? kCutMark : "");
  std::string text = "0x";
  std::for_each(argument.bytes.rbegin(), argument.bytes.rend(),
                [&](unsigned char byte) { text += fmt::format("{:02x}", byte); });
  return text;
}

std::string argument_text(const Argument& argument) {
  if (argument.null) return "null";
  if (!argument.is_number()) return bytes_text(argument);
  switch (argument.type) {
    case FieldType::signed_integer:
      return std::to_string(argument.as_signed());
    case FieldType::boolean:
      return argument.bits != 0 ? "true" : "false";
    case FieldType::pointer:
      return hex(argument.bits);
    case FieldType::single:
      return fmt::format("{}", static_cast<float>(argument.as_double()));
    default:
      return storage_of(argument.type) == FieldStorage::fixed ? fmt::format("{}", argument.as_double())
                                                              : std::to_string(argument.bits);
  }
}

std::optional<std::string> argument_text(std::span<const Argument> arguments, std::string_view key) {
  const Argument* argument = find_argument(arguments, key);
  return argument != nullptr ? std::optional(argument_text(*argument)) : std::nullopt;
}

const Argument* find_argument(std::span<const Argument> arguments, std::string_view key) {
  const auto found = std::find_if(arguments.rbegin(), arguments.rend(), [&](auto& each) { return each.key == key; });
  return found != arguments.rend() ? &*found : nullptr;
}

}  // namespace tacho
