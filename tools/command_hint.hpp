// What to say about a command that does not exist.
#pragma once

#include <span>
#include <string>

#include "tools/command.hpp"

namespace tacho {

// Throws, with a guess at what was meant, unless one of the commands has this name.
void require_command(const std::string& typed, std::span<const CommandEntry* const> commands);

}  // namespace tacho
