// Does a recording's background work: drains the collectors, compresses, writes, and takes the snapshots that are due.
// It has a thread, or with TACHO_WRITER=none borrows whichever recording thread comes by. It does that too if the
// recording starts where creating a thread could deadlock in malloc (in a signal handler, or under the lock of the
// program's own allocator), until one comes by that is elsewhere; and where threads start late, until its own has.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "collectors/common/collector_thread.hpp"
#include "formats/write/about.hpp"
#include "sdk/compressor.hpp"
#include "sdk/doorbell.hpp"
#include "sdk/process_life.hpp"
#include "sdk/writer_hold.hpp"

namespace tacho {

struct Session;

// All with signals blocked.
class Writer final : public SweepHost {
 public:
  explicit Writer(Session& session) : session_(session) {}

  // Opens the session. On failure, `error` says why.
  enum class Starter { function, first_event };
  bool start(Starter starter, Message& error);

  // For a recording thread in a visit. With a thread, wakes it if there is work. Without, returns whether there is: the
  // caller should then call work_here().
  bool attend();
  void work_here();
  // The pool has run out, or something else should not wait.
  void hurry();

  // Around the program's own handler of a fault. The first waits a moment for the thread to fall asleep.
  void sleep_through_crash_handler();
  void wake_after_crash_handler();

  // Returns whether every event so far is in the file (in a ring, in the history).
  bool flush();

  // Finishes the trace and ends the thread. Returns false if that made no progress for `patience`.
  bool finish(const Ending& ending, Nanos patience);
  // After a finish() that returned true.
  [[nodiscard]] std::string_view complaint() const { return complaint_; }
  void join();

  [[nodiscard]] bool has_thread() const { return has_thread_; }

  // The body of the thread.
  void run_thread();

  // Puts what is known of the recording into the buffer.
  void describe();

  bool chunk_done() override;

  // For a note in the description.
  [[nodiscard]] std::uint64_t lost_switch_records() const { return lost_switch_records_; }

 private:
  enum class Stage { starting, failed, running, finished };

  bool open(const CollectorThread& caller);
  void recover_others();

  // Returns when it should next be called.
  Nanos work(bool flush);
  Nanos collect(bool now_or_never);
  bool sweep();
  void end_trace();
  void notice_changes();
  void tend_buffers();
  bool may_start_owed_thread();
  bool start_thread();
  void open_and_start_thread();
  bool take_over();
  void run_taken_over();
  void serve();

  template <class Done>
  bool await(Nanos patience, const Done& done);

  Session& session_;
  CollectorThread caller_;
  std::optional<ThreadHandle> thread_;
  Doorbell doorbell_;
  WriterHold hold_;
  Message complaint_;
  Message snapshot_error_;

  Mutex working_;  // taken before all others
  Nanos next_sweep_ = 0;
  Nanos next_recovery_ = 0;
  Nanos next_look_at_buffer_ = 0;
  std::uint64_t anchors_at_sweep_ = 0;
  bool owes_collected_ = false;
  bool flushed_well_ = false;
  bool noted_private_ = false;
  bool noted_failed_counter_ = false;
  Unit last_named_ = 0;  // the stream after which the next sweep looks up names
  std::size_t noted_findings_ = 0;
  std::uint64_t noted_lost_ = 0;
  std::atomic<std::uint64_t> lost_switch_records_ = 0;

  std::atomic<bool> has_thread_ = false;  // changes only under `working_`, once the session is open
  bool owes_thread_ = false;
  Nanos next_try_for_thread_ = 0;
  bool owes_recovery_ = false;
  std::atomic<bool> resting_ = true;  // the thread is in the middle of nothing
  std::atomic<Nanos> next_work_ = 0;
  std::atomic<bool> hurried_ = false;
  std::atomic<Stage> stage_ = Stage::starting;    // publishes `complaint_` and the opened session
  std::atomic<std::uint64_t> flushes_asked_ = 0;  // publishes the askers' events
  std::atomic<std::uint64_t> flushes_done_ = 0;
  std::atomic<std::uint64_t> flushes_good_ = 0;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> ending_ready_ = false;  // publishes `ending_`
  Ending ending_;
};

}  // namespace tacho
