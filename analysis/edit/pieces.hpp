// Joins the pieces of one recording that several files hold, such as snapshots, rotated files and cuts.
#pragma once

#include "formats/read/chunk_index.hpp"

namespace tacho {

// The result lists each recording, and each of its events, once. Most of its chunks are those of the files. A chunk
// that overlaps another in part is replaced by a new one, which is in memory.
ChunkIndex join_pieces(ChunkIndex pieces, std::size_t threads);

}  // namespace tacho
