// Decodes the segments of a chunk whose directory has been read. Every event that is read passes through here.
#pragma once

#include <vector>

#include "formats/read/decoded_chunk.hpp"

namespace tacho {

struct DecodeRequest {
  std::vector<bool> skipped_segments;  // by their position in the directory; may be shorter
  bool scope_arguments = true;         // otherwise the strings among a plain scope's arguments must not be looked at
};

// Decompresses only the columns that the request needs. Returns false if the chunk is malformed as a whole.
bool decode_segments(DecodedChunk& chunk, const DecodeRequest& request);

}  // namespace tacho
