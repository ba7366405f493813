// Cuts one thread's time into the slices of its TimelineLane.
#pragma once

#include <tsl/robin_map.h>

#include "analysis/explain/timeline.hpp"
#include "analysis/explain/windows.hpp"

namespace tacho {

class LaneBuilder {
 public:
  // What the thread was doing in a gap.
  struct ProgramState {
    std::optional<NameId> scope;
    std::optional<TimeKind> kind;  // replaces that of all its time, as in an idle scope
    bool waits_for_lock = false;
  };

  // In a gap that ends with a reading of the thread's totals.
  struct Switches {
    std::uint32_t sleeps = 0;
    std::uint32_t preemptions = 0;
  };

  TimelineLane* lane = nullptr;
  std::optional<std::uint32_t> cpu;  // that it was last seen on

  [[nodiscard]] bool has_begun() const { return gap_from_.has_value(); }
  [[nodiscard]] Nanos divided_until() const { return until_; }
  [[nodiscard]] Nanos gap_from() const { return gap_from_.value_or(0); }

  // An event about the thread has shown what it did up to this time. Returns the slice of the wait that this ends, if
  // there is one and it is `kept`.
  TimeSlice* advance(Nanos time, const OffCpu& off, bool kept);

  // An event of its own ends the gap. Returns the slices that it has added for this gap alone, for the caller to
  // complete.
  std::span<TimeSlice> end_gap(Nanos time, const OffCpu& off, const ProgramState& program, Windows& windows,
                               Switches switches);

  // The same for a gap that touches no window.
  void skip_gap(Nanos time, const OffCpu& off) {
    gap_.clear();
    gap_from_ = until_ = std::max(time, until_);
    off_at_gap_ = off;
    off_ = off;
  }

  // Adds short scopes' time and calls to the sum of the recent ones.
  void add_short(TimeRange range, std::optional<NameId> scope, TimeKind kind, Nanos time, std::uint64_t calls,
                 std::optional<NameId> caller);

  // After a run of plain scopes, whose time has been given to add_short() or is of no interest.
  void skip_to(Nanos time, bool is_unknown);

  // Makes slices of the sum of short scopes.
  void flush();

 private:
  void correct_gap(Nanos time, const OffCpu& off, Switches switches);
  void divide(Nanos from, Nanos to, const OffCpu& off);

  std::optional<Nanos> gap_from_;
  OffCpu off_at_gap_;
  Nanos until_ = 0;  // the gap is divided up to here
  OffCpu off_;
  std::vector<TimeSlice> gap_;

  TimeRange short_range_;
  std::vector<TimeSlice> short_;
  tsl::robin_map<std::uint64_t, std::size_t> short_index_;  // by scope and kind
};

}  // namespace tacho
