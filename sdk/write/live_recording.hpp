// A session together with its background work: polling, writing, snapshots and the recovery of dead processes' buffers.
// This class decides when that work is done, and on which thread. Call all of it with signals blocked.
//
// The work normally has a thread of its own. With TACHO_WRITER=none, the recording threads do it in their slow path.
// They also do it for a while if the recording starts where creating a thread could deadlock in malloc (in a signal
// handler, or under the lock of the program's own allocator), and on Windows until the new thread runs.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "sdk/write/own_threads.hpp"
#include "sdk/write/poller.hpp"
#include "sdk/write/snapshots.hpp"
#include "sdk/write/writer.hpp"

namespace tacho {

// Make it with Mapped.
class LiveRecording final : public Session {
 public:
  using Session::Session;
  // Every session is part of a recording.
  static LiveRecording& of(Session& session) { return static_cast<LiveRecording&>(session); }

  // Opens the session and the trace. On failure, `error` says why.
  enum class Starter { function, first_event };
  bool start(Starter starter, Message& error);

  // Does the work on the calling thread, which is inside a visit. Returns whether it started the writer thread instead.
  bool work_here();

  // Returns whether every event so far is in the file, or for a ring in the history.
  bool flush();

  // Finishes the trace and ends the thread. Returns false if that made no progress for `timeout`.
  bool finish(const Ending& ending, Nanos timeout);
  // What to tell the user after a finish() that returned true; empty if all went well.
  [[nodiscard]] std::string_view complaint() const { return complaint_; }
  void join();

  [[nodiscard]] const TraceSink& output() const { return output_; }

 private:
  enum class Stage { starting, failed, running, finished };

  void destroy() override { Mapped<LiveRecording>::adopt(this); }

  bool open_trace();
  bool open();
  bool start_thread();
  bool may_start_postponed_thread();
  void run_thread();
  void work_until_finished();

  // Returns when it should next be called.
  Nanos work(bool flush);
  void maintain_buffers();
  void recover_other_buffers();
  void end_trace();

  // Waits for `done()`, for as long as the session makes progress at least once in `timeout`.
  template <class Done>
  bool await(Nanos timeout, const Done& done);

  TraceSink output_{settings, storage, progress};
  Poller poller_{*this};
  Writer trace_writer_{*this, output_};
  TriggerSnapshots snapshots_{*this, output_};
  const Path buffer_folder_ = settings.absolute(settings.buffer_dir);

  CollectorThread caller_;
  std::optional<ThreadHandle> thread_;
  Message complaint_;

  // A recording thread holds this while it does the work. It is taken before all other locks.
  Mutex working_;
  Nanos next_recovery_ = 0;
  Nanos next_file_check_ = 0;
  bool flush_succeeded_ = false;
  bool thread_is_postponed_ = false;
  Nanos next_try_for_thread_ = 0;

  std::atomic<bool> idle_ = true;                     // no work is half done
  std::atomic<Stage> stage_ = Stage::starting;        // publishes `complaint_` and the opened session
  std::atomic<std::uint64_t> flushes_requested_ = 0;  // publishes the requesters' events
  std::atomic<std::uint64_t> flushes_done_ = 0;
  std::atomic<std::uint64_t> flushes_succeeded_ = 0;
  std::atomic<bool> finishing_ = false;
  std::atomic<bool> ending_ready_ = false;  // publishes `ending_`
  Ending ending_;
};

}  // namespace tacho
