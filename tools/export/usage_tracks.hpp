// For a trace without context switches: draws the time that threads have read as off the CPU, on a track beside each.
// The lengths are measured. Where in the gap between two events a wait lay is not, so it is drawn at the gap's end.
#pragma once

#include "analysis/model/by_thread.hpp"
#include "analysis/model/usage_division.hpp"
#include "tools/export/timeline.hpp"

namespace tacho {

class UsageTracks {
 public:
  UsageTracks(Timeline& timeline, AddTrack add_track) : timeline_(timeline), add_track_(std::move(add_track)) {}

  // Call for every event.
  void add(const Event& event);

 private:
  struct State {
    std::optional<Nanos> last_event;  // its own
    std::uint64_t holes = 0;
    UsageDivision division;
    Track track;
  };

  void draw(const Thread& thread, State& state, Nanos end, const OffCpu& off);

  Timeline& timeline_;
  AddTrack add_track_;
  ByThread<State> threads_;
};

}  // namespace tacho
