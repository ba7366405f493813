// An argument's value as text. The text is not escaped: pass it through label() or a JSON writer before showing it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "formats/read/argument.hpp"

namespace tacho {

// Follows a name or string of which the recorder kept only the start.
constexpr std::string_view kCutMark = "...[cut]";

// For an argument that is stored as bytes: a string, marked if it was cut, or an id in hex.
std::string bytes_text(const Argument& argument);

// The value as `--by` shows it and `--where` matches it. A string has no quotes.
std::string argument_text(const Argument& argument);

// The text of the argument with this key, if there is one.
std::optional<std::string> argument_text(std::span<const Argument> arguments, std::string_view key);

// Null if no argument has this key. If several have it, the last one counts.
const Argument* find_argument(std::span<const Argument> arguments, std::string_view key);

}  // namespace tacho
