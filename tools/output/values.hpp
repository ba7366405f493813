// Events' arguments and types, as every output spells them.
#pragma once

#include <span>
#include <string>

#include "analysis/wording/argument_text.hpp"
#include "analysis/wording/units.hpp"
#include "formats/read/event.hpp"
#include "tools/output/json_writer.hpp"

namespace tacho {

void write_value(JsonWriter& json, const Argument& argument);

// As members of the current object.
void write_arguments(JsonWriter& json, std::span<const Argument> arguments);

// For a terminal.
std::string show_value(const Argument& argument);
std::string show_arguments(std::span<const Argument> arguments);

}  // namespace tacho
