// How large a trace would be for the Perfetto UI, and which part to show if it is too large.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/read/trace.hpp"

namespace tacho {

// What a user most likely wants to see: the longest frame; else the span or scope that is furthest above its mean.
struct Highlight {
  std::string_view kind;
  std::string name;
  TimeRange time;
};

// Summarises the trace to find the highlight. Returns nothing if no frame, span or scope finished.
std::optional<Highlight> find_highlight(Trace& trace);

// An estimate of the export's size.
class ExportSize {
 public:
  // Reads only the chunks' headers and directories.
  explicit ExportSize(Trace& trace);

  [[nodiscard]] std::uint64_t bytes() const { return static_cast<std::uint64_t>(bytes_in(chunks_, {0, kNever})); }

  // `middle` and what is around it, or as much of its start as fits in `bytes`. A chunk is too coarse for this, so it
  // reads the events near `middle`.
  [[nodiscard]] TimeRange propose(TimeRange middle, std::uint64_t bytes) const;

 private:
  // Some events, which are taken to be spread evenly over their time.
  struct Piece {
    TimeRange time = {0, 1};
    double bytes = 0;
  };

  static double bytes_in(const std::vector<Piece>& pieces, TimeRange range);
  [[nodiscard]] std::vector<Piece> read_pieces(TimeRange range) const;
  [[nodiscard]] TimeRange fit(const std::vector<Piece>& pieces, TimeRange middle, std::uint64_t bytes) const;

  Trace& trace_;
  std::vector<Piece> chunks_;
};

}  // namespace tacho
