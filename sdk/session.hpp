// One recording: its parts, and who is using them.
//
// A thread holds a reference for as long as it may write to the buffer without asking, which can be long after the
// recording has stopped. To use any other part it must also be inside a Visit, which stopping waits for.
#pragma once

#include <atomic>
#include <cstdint>

#include "collectors/os_collectors.hpp"
#include "collectors/scheduler/thread_meter.hpp"
#include "sdk/collector_stream.hpp"
#include "sdk/compressor.hpp"
#include "sdk/counting.hpp"
#include "sdk/crash_note.hpp"
#include "sdk/function_names.hpp"
#include "sdk/output.hpp"
#include "sdk/site_table.hpp"
#include "sdk/stream_activity.hpp"
#include "sdk/triggers.hpp"
#include "sdk/writer.hpp"

namespace tacho {

// Made with Mapped, and freed by its last release().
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

  explicit Session(const Settings& given);
  ~Session();

  // On the writer's thread, if there is to be one. On failure, `error` says why.
  bool open(const CollectorThread& caller, Message& error);

  // Refuses new visits. Returns whether those under way ended in time.
  bool close(Nanos patience);
  // After a close() that returned true, once the writer has finished.
  void release_memory();

  void retain() { ++references; }
  void release();

  // Writes what the buffer holds to a new trace. Inside a visit or on the writer's thread; blocks signals itself.
  bool snapshot(const Path& path, std::string_view reason, Message& error);

  [[nodiscard]] const Buffer& buffer() const { return storage.buffer(); }
  [[nodiscard]] BufferHeader& header() const { return storage.buffer().header(); }

  const Settings settings;
  const MachineClock clock{settings.clock};
  Storage storage;
  Progress progress;  // moves when there may be room in the pool or the history, and when the session closes
  Pool pool{storage};
  Timeline timeline{clock};
  SiteTable sites{storage};
  FunctionNames function_names;
  Compressor compressor{storage, pool, timeline, progress};
  StreamContext streams{storage.buffer(), pool, compressor};
  Output output{settings, storage, progress};
  Triggers triggers{settings, storage.buffer()};
  Writer writer{*this};
  CollectorStream collected{streams, sites, writer};
  StreamActivity activity{*this};
  OsCollectors collectors;
  Counting counting;
  std::optional<MeterPlan> meter_plan;  // absent without THREAD_TIMES
  OwnSites own_sites{};
  CrashState crash;

  // One more than the progress at which a thread waited in vain, so that others need not. 0 if none has.
  std::atomic<std::uint64_t> stalled_at = 0;
  std::atomic<std::uint32_t> pauses = 0;  // how many have ended
  std::atomic<std::uint32_t> lost_fiber_entries = 0;
  std::atomic<bool> closed = false;
  std::atomic<bool> moving = false;  // new visits wait while the buffer moves to another file; publishes the move
  std::atomic<std::uint32_t> visitors = 0;  // publishes what they did
  std::atomic<std::uint32_t> references = 1;
};

}  // namespace tacho
