// The figures of a running program's last seconds, for `tacho top`.
#pragma once

#include "analysis/live/live_hitches.hpp"
#include "analysis/live/live_pass.hpp"

namespace tacho {

struct LiveRow {
  Name name;
  std::string label;
  ScopeStats stats;
};

// Valid until the monitor's next update.
struct LiveFigures {
  const Recording* recording = nullptr;  // null until it has been described
  TimeRange window = {0, 0};             // in which the rows' frames, spans and scopes ended
  std::vector<LiveRow> series = {};      // frames and async spans, the most frequent first
  std::vector<LiveRow> scopes = {};      // the most self time first, but idle ones last
  KnownStates known = {};
  const std::deque<LiveHitch>* hitches = nullptr;
  bool has_ended = false;
};

class Monitor {
 public:
  Monitor(std::unique_ptr<LiveSource> source, Nanos window) : source_(std::move(source)), window_(window) {}

  // Takes what has been recorded since the last call.
  void update();

  // With at most so many rows in each list.
  [[nodiscard]] LiveFigures figures(std::size_t most_rows) const;

 private:
  [[nodiscard]] std::vector<LiveRow> rows_of(std::vector<std::pair<Nanos, NameId>> ranked, std::size_t most) const;
  void find_suspects(std::size_t new_slices);

  std::unique_ptr<LiveSource> source_;
  Nanos window_;
  std::optional<Recording> recording_;
  std::optional<LivePass> pass_;
  LiveHitches hitches_;
  Nanos clock_offset_ = -kNever;  // the program's clock less ours, which differ in a time namespace
  std::uint64_t next_sequence_ = 0;
  Nanos reached_ = 0;
  bool has_ended_ = false;
};

}  // namespace tacho
