// One walk over a recording that is still being made. Each event is visited once, and added to the figures of its slice
// of time.
#pragma once

#include <deque>
#include <unordered_map>

#include "analysis/live/live_source.hpp"
#include "analysis/summary/scope_table.hpp"

namespace tacho {

// A trace of these chunks alone.
std::unique_ptr<Trace> trace_of(const Recording& recording, const std::vector<LiveChunk>& chunks);

class LivePass final : private ScopeVisitor {
 public:
  // What ended in some time.
  struct Slice {
    TimeRange range;
    ScopeTable rows;  // of frames, spans and scopes
  };

  explicit LivePass(const Recording& recording)
      : trace_(trace_of(recording, {})), walker_(*trace_, {{.scope_arguments = false}}) {}

  // Events that an earlier chunk had are skipped.
  void add(const LiveChunk& chunk);

  // Visits the events in a range that follows the last. Those before it only bring the threads' states up to date.
  void advance(TimeRange range);
  void forget_before(Nanos time);

  [[nodiscard]] const std::deque<Slice>& slices() const { return slices_; }
  [[nodiscard]] const Trace& trace() const { return *trace_; }
  [[nodiscard]] KnownStates known_states() const { return walker_.known_states(); }

 private:
  Nanos takes_runs_until(Nanos /*now*/) override { return until_; }
  void run(const Thread& thread, const PlainRun& run) override;
  void finished(const Thread& thread, const Scope& scope) override;
  void loose(const LooseScope& scope) override;
  void frame(const Frame& frame) override { loose(frame); }

  std::unique_ptr<Trace> trace_;
  std::deque<LiveChunk> chunks_;  // that the walker may still read
  ScopeWalker walker_;
  std::uint64_t added_ = 0;
  std::unordered_map<std::uint64_t, LiveSegment> streams_;  // how each goes on
  Nanos until_ = 0;
  ScopeTable rows_;
  std::deque<Slice> slices_;
};

}  // namespace tacho
