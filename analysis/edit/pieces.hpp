// Joins the pieces of one recording that several files hold, such as snapshots, rotated files and cuts.
#pragma once

#include <functional>
#include <span>

#include "analysis/edit/new_trace.hpp"
#include "analysis/edit/stored_events.hpp"

namespace tacho {

struct MergeInput {
  std::unique_ptr<Trace> trace;
  std::vector<ChunkList> chunks;  // by recording
};

struct Piece {
  std::function<MergeInput&()> open;  // gives its file, which is valid until another piece's is opened
  Recording recording;

  [[nodiscard]] Trace& trace() const { return *open().trace; }
  [[nodiscard]] const ChunkList& chunks() const { return open().chunks.at(recording.number); }
};

// Writes each event once, however many of the pieces have it.
void write_joined(std::span<Piece> pieces, NewTrace& out, const Progress& progress);

}  // namespace tacho
