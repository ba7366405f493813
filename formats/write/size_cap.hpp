// TACHO_MAX_SIZE: keeps all the files of one TACHO_TRACE together under a size, by removing the oldest.
#pragma once

#include <cstdint>

#include "formats/buffer/buffer.hpp"

namespace tacho {

// A wildcard for a pid or a time in BufferHeader::family, the pattern that matches all the traces of one program.
constexpr char kAnyNumber = '\1';

// Returns whether this much more now fits beside `trace`. Only this user's finished or dead traces are removed, and
// never `trace` itself. If it returns false, it sets errno.
bool make_room_under_cap(const BufferHeader& header, std::string_view trace, std::uint64_t bytes);

}  // namespace tacho
