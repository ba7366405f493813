// What a recording says of itself in its about chunks.
#pragma once

#include "sdk/metadata.hpp"

namespace tacho {

struct Session;

// Writes the records to the buffer and makes them current. The program's metadata wins over the settings'. One thread
// at a time.
void write_description(Session& session, const Metadata& from_program, const Metadata& from_settings);

}  // namespace tacho
