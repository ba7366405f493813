// The about chunk of a recording in a new trace.
#pragma once

#include <string>
#include <vector>

#include "formats/read/recording.hpp"

namespace tacho {

// Makes the payload. It keeps the recording's records, unknown ones included, but writes these anew from its members:
// the start, the chunks, the losses, metadata, notes, gaps, symbols and the ending. It drops the buffer's path, and the
// crash if that member is empty.
std::string describe(const Recording& recording);

// Describes the recording as it is in a new file: it has an ending, and the old file's damage has become gaps.
Recording standalone(Recording recording);

// Moves the start, on both clocks.
void set_start(Recording& recording, Nanos start);

}  // namespace tacho
