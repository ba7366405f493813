// The man page, tacho(1).
#pragma once

#include "tools/output/text_buffer.hpp"

namespace tacho {

// Writes roff source that has all that `--help` says of every command.
void write_man_page(TextBuffer& out);

}  // namespace tacho
