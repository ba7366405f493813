#pragma once

#include <cstdint>

#include "platform/file.hpp"

namespace tacho {

// zlib's CRC-32. It is here so that a traced program needs no zlib.
std::uint32_t crc32(Bytes bytes);

}  // namespace tacho
