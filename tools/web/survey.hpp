// How large a trace would be for the Perfetto UI, and which part to show if it is too large.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "analysis/model/thread_clock.hpp"
#include "formats/read/trace.hpp"

namespace tacho {

class Survey {
 public:
  // What a user most likely wants to see: the longest frame; else the span or scope that is furthest above its mean.
  struct Highlight {
    const char* kind = nullptr;  // null if nothing finished
    std::string name;
    Nanos begin = 0;
    Nanos duration = 0;
  };

  // Reads all events. Those outside `range`, which is finite, count as at its edge.
  Survey(Trace& trace, TimeRange range);

  // An estimate of the export's size.
  [[nodiscard]] std::uint64_t bytes() const;

  [[nodiscard]] const Highlight& highlight() const { return highlight_; }

  // The highlight and what is around it, or as much of its start as fits in `bytes`. Never less than one step.
  [[nodiscard]] TimeRange propose(std::uint64_t bytes) const;

 private:
  [[nodiscard]] std::size_t step_of(Nanos time) const;

  Nanos from_;
  Nanos step_ = 1000;                 // a power of ten, so that proposals are round numbers
  std::vector<std::uint64_t> sizes_;  // of each step
  Highlight highlight_;
};

}  // namespace tacho
