// Finds what is in force at the start of a cut: open scopes, fibers, async spans, flows, locks and scheduler states.
// The result says only where their events are stored. carry.hpp copies them.
#pragma once

#include <map>
#include <optional>
#include <span>
#include <vector>

#include "analysis/edit/stored_events.hpp"

namespace tacho {

struct CutStart {
  // How many recorded and hidden scopes of a fiber's turn are still open, in the form of its `fiber_leave`.
  struct Turn {
    std::uint64_t scopes = 0;
    std::uint64_t hidden = 0;
  };

  struct Stream {
    std::vector<std::pair<std::uint64_t, Nanos>> events;  // the index and time of each event in force
    std::vector<ListedScope> missing_begins;              // open scopes whose begin is not in the file
    std::map<std::uint64_t, Turn> turns;  // the finished turns among `events`, by the index of their `fiber_enter`

    // These three are set if the stream's thread is alive, and continues from a known event.
    std::optional<std::uint64_t> next_index;
    std::uint32_t depth = 0;
    std::vector<ListedScope> open;
  };

  Nanos time = 0;
  std::map<std::uint64_t, Stream> streams;
  std::map<std::uint64_t, std::uint64_t> fiber_breaks;  // by fiber: the `breaks` that its next event must match
  std::vector<EventPosition> scheduler_states;          // the collectors' events to repeat, in that order
  Nanos switches_known_until = -1;
  std::uint64_t lost_before = 0;
  std::uint64_t links_left_out = 0;  // spans, flows and locks that may have ended among missing events
};

// Takes a time for each of the trace's recordings, and reads the trace once.
std::vector<CutStart> find_cut_starts(Trace& trace, std::span<const Nanos> times);

}  // namespace tacho
