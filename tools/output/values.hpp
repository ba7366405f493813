// Events' arguments and types, as every output spells them.
#pragma once

#include <span>
#include <string>

#include "analysis/wording/units.hpp"
#include "formats/read/event.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

// Follows a name or string of which the recorder kept only the start.
constexpr std::string_view kCutMark = "...[cut]";

// Of an argument that is stored as bytes: a string, marked if it was cut, or an id in hex.
std::string bytes_text(const Argument& argument);

void write_value(JsonWriter& json, const Argument& argument);

// As members of the current object.
void write_arguments(JsonWriter& json, std::span<const Argument> arguments);

// For a terminal.
std::string show_value(const Argument& argument);
std::string show_arguments(std::span<const Argument> arguments);

}  // namespace tacho
