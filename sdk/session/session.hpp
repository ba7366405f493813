// The parts of a recording that its threads share, and the counts of who is using them.
//
// A thread holds a *reference* for as long as it may write to the buffer on the hot path, which can be long after the
// recording has stopped. To use any other part it must also hold a Visit; stopping waits for all visits to end.
#pragma once

#include <atomic>
#include <cstdint>

#include "collectors/os_collectors.hpp"
#include "collectors/scheduler/thread_meter.hpp"
#include "sdk/buffer/collector_stream.hpp"
#include "sdk/buffer/compressor.hpp"
#include "sdk/buffer/function_names.hpp"
#include "sdk/buffer/site_table.hpp"
#include "sdk/buffer/stream_activity.hpp"
#include "sdk/session/counting.hpp"
#include "sdk/session/crash_note.hpp"
#include "sdk/session/writer_control.hpp"
#include "sdk/triggers/triggers.hpp"

namespace tacho {

// The last release() frees the session.
struct Session {
  struct OwnSites {
    SiteId assist, write, lost, resumed, reading, fiber_leave, fiber_end, unmatched_end, skipped_end, stream_end,
        thread_usage;
  };

  class Visit {
   public:
    explicit Visit(Session* session);
    Visit(const Visit&) = delete;
    Visit& operator=(const Visit&) = delete;
    ~Visit();

    // False if there is no session, or it is closed.
    explicit operator bool() const { return session_ != nullptr; }
    Session* operator->() const { return session_; }

   private:
    Session* session_;
  };

  explicit Session(const Settings& given) : settings(given) {}

  // Creates the buffer and starts the collectors, on the writer's thread if there is one. Returns false if there is no
  // memory. The history keeps every chunk from position `keep_from` on, until `consumer` has taken it.
  bool open(const CollectorThread& caller, HistoryConsumer& consumer, const std::atomic<std::uint64_t>& keep_from);

  // A recording thread calls this inside a visit. It wakes the writer thread if there is work. If there is no such
  // thread, it returns whether the caller should do the work.
  bool notify_writer();

  // Refuses new visits. Returns whether those under way ended in time.
  bool close(Nanos timeout);
  // Call this after a close() that returned true, once the writer has finished.
  void release_memory();

  void retain() { ++references; }
  void release() {
    if (--references == 0) destroy();
  }

  [[nodiscard]] const Buffer& buffer() const { return storage.buffer(); }
  [[nodiscard]] BufferHeader& header() const { return storage.buffer().header(); }

  const Settings settings;
  const MachineClock clock{settings.clock};
  Storage storage;
  EventCount progress;  // moves when there may be room in the pool or the history, and when the session closes
  std::atomic<std::uint32_t> pauses = 0;  // how many pauses have ended
  Pool pool{storage};
  TickTimeline timeline{clock};
  SiteTable sites{storage};
  FunctionNames function_names;
  Compressor compressor{storage, pool, timeline, progress};
  StreamContext streams{storage.buffer(), pool, compressor};
  Triggers triggers{settings, storage.buffer()};
  WriterControl writer;
  CollectorStream collected{streams, sites};
  StreamActivity activity{streams, pauses};
  OsCollectors collectors;
  Counting counting;
  std::optional<MeterPlan> meter_plan;  // absent without THREAD_TIMES
  OwnSites own_sites{};
  CrashNote crash{storage, writer};

  // If a thread has timed out waiting for a block, the progress at that time plus one, so that others need not wait;
  // else 0.
  std::atomic<std::uint64_t> stalled_at = 0;
  std::atomic<std::uint64_t> lost_switch_records = 0;
  std::atomic<std::uint32_t> lost_fiber_entries = 0;
  std::atomic<bool> closed = false;
  std::atomic<bool> moving = false;  // new visits wait while the buffer moves to another file; publishes the move
  std::atomic<std::uint32_t> visitors = 0;  // the number of Visits; publishes their work
  std::atomic<std::uint32_t> references = 1;

 protected:
  ~Session() = default;
  virtual void destroy() = 0;
};

// Calls `act(Session&)` inside a visit, unless `retained` is null or closed, and then releases the caller's reference.
template <class Act>
void visit_and_release(Session* retained, const Act& act) {
  if (retained == nullptr) return;
  if (const Session::Visit visit(retained); visit) act(*retained);
  retained->release();
}

}  // namespace tacho
