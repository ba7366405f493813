// The about chunk of a recording in a new trace.
#pragma once

#include <string>
#include <vector>

#include "formats/read/recording.hpp"

namespace tacho {

// Keeps all of the recording's records, unknown ones too, but takes these from its fields: the start, `uncut_start`,
// the chunks, `lost`, notes, gaps, symbols and the ending. The crash goes if the field is empty, and the buffer always.
std::string describe(const Recording& recording);

// What a recording is once it is in a file of its own: finished, and with its file's damage as gaps.
Recording standalone(Recording recording, const std::vector<std::string>& damage);

// Moves the start, on both clocks.
void set_start(Recording& recording, Nanos start);

}  // namespace tacho
