// What can be typed next on a command line. Each shell's script asks `tacho completion --line` for this.
#pragma once

#include <string_view>

#include "tools/output/text_buffer.hpp"

namespace tacho {

// `line` starts with the program's name, and ends at the cursor.
//
// The answer's first line is "files", "folders", "programs" or "processes", which the shell lists itself, or else
// "words". After "words", each line has a word that the shell should offer if it starts with what has been typed, and
// then perhaps a tab and a description. For "--option=", the answer is about the text after the "=".
void write_completions(TextBuffer& out, std::string_view line);

}  // namespace tacho
