// Moves a session's events from the threads' blocks, through the history, to the trace. One thread at a time uses it,
// with signals blocked.
//
// Sealed blocks are compressed whenever they fill a chunk. A *sweep* also takes the events in blocks that are still
// open, so that those of a quiet thread reach the file too.
#pragma once

#include "sdk/session/session.hpp"
#include "sdk/write/output.hpp"

namespace tacho {

constexpr Nanos kFlushTimeout = 5 * kSecond;

class Writer final : public HistoryConsumer {
 public:
  Writer(Session& session, TraceSink& output);

  // Whether the next write must be given all that the collectors have. Under TACHO_MAX_SIZE a file may end after any
  // chunk, so each chunk comes with the context switches that go with its events.
  [[nodiscard]] bool needs_all_collected(Nanos now) const;
  [[nodiscard]] bool sweep_is_due(Nanos now) const;

  // Each of these writes the chunks that are ready, and returns when there will next be work.
  Nanos write_sealed_blocks();
  Nanos write_all_blocks();
  // Returns whether every event so far is now in the file, or for a ring in the history.
  bool flush();

  // Call sweep_last() and then finish(). If the output fails, `complaint` says what was lost.
  void sweep_last() { sweep(true, true); }
  void finish(Ending ending, Message& complaint);

  bool drain_history() override;

 private:
  // Returns whether it got every event.
  bool sweep(bool with_collectors, bool is_last);
  Nanos write_history(bool more_to_compress);

  Session& session_;
  TraceSink& output_;
  Nanos next_sweep_;
  std::uint64_t anchors_at_sweep_ = 0;
  bool threads_were_active_ = false;  // in the last sweep
  Unit last_named_ = 0;               // the stream after which the next sweep looks up thread names
};

}  // namespace tacho
