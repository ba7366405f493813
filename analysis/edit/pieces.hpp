// Joins the pieces of one recording that several files hold, such as snapshots, rotated files and cuts.
#pragma once

#include <functional>
#include <span>

#include "analysis/edit/new_trace.hpp"
#include "analysis/edit/stored_trace.hpp"

namespace tacho {

struct Piece {
  std::function<StoredTrace&()> open;  // its file, which is valid until another piece's is opened
  std::size_t number;                  // in that file's recordings
  Recording recording;
};

// Writes each event once, however many of the pieces have it.
void write_joined(std::span<Piece> pieces, NewTrace& out);

}  // namespace tacho
