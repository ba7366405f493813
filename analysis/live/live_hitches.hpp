// Finds the roots of a running program's hitches, with `explain` on the last seconds of its chunks. That costs far more
// than following the program does, so it is done only after something was slow, and within a budget of CPU time.
#pragma once

#include <deque>
#include <optional>

#include "analysis/explain/root_summary.hpp"
#include "analysis/live/live_source.hpp"

namespace tacho {

struct LiveHitch {
  std::string name;
  Nanos begin = 0;
  Nanos wall_time = 0;
  Nanos duration = 0;
  std::optional<Nanos> typical;
  std::optional<RootSummary> root;
};

class LiveHitches {
 public:
  void keep(const LiveUpdate& update);

  // For something that took much longer than is usual for its name.
  void suspect(TimeRange time, Nanos excess);

  // `now` is the time up to which all events have come. Once the program has ended, the budget does not apply.
  void explain_suspect(const Recording& recording, Nanos now, bool has_ended);

  // The newest is last.
  [[nodiscard]] const std::deque<LiveHitch>& latest() const { return latest_; }

 private:
  struct Suspect {
    TimeRange time;
    Nanos excess;
  };

  [[nodiscard]] Nanos context_of(TimeRange suspect) const;
  [[nodiscard]] bool is_new(const Trace& trace, const Occurrence& hitch, TimeRange ends) const;
  void add_hitches(Trace& trace, TimeRange ends);

  std::deque<LiveChunk> chunks_;
  std::size_t bytes_ = 0;
  std::vector<LiveChunk> unwritten_;
  std::vector<Suspect> suspects_;
  Nanos explained_until_ = 0;
  Nanos last_excess_ = 0;  // of the suspect that was explained last
  Nanos credit_ = 0;       // of CPU time
  std::optional<Nanos> credited_at_;
  std::deque<LiveHitch> latest_;
};

}  // namespace tacho
