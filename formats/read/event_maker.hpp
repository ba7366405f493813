// Turns the steps of the earliest cursor into events, and keeps each thread's scopes nested whatever is missing.
#pragma once

#include "formats/read/fibers.hpp"
#include "formats/read/links.hpp"
#include "formats/read/scope_run.hpp"
#include "formats/read/segment_queue.hpp"

namespace tacho {

// TraceReader says what its public functions do.
class EventMaker {
 public:
  EventMaker(Trace& trace, const ReadOptions& options)
      : trace_(trace),
        scope_arguments_(options.scope_arguments),
        group_(options.group.value_or(0)),
        after_groups_(options.group ? group_ + 1 : trace.groups().size()),
        reads_to_end_(after_groups_ - group_ == trace.groups().size() &&
                      (options.ranges.empty() || options.ranges.back().to == kNever)),
        queue_(trace, trace.plan(options)) {
    begin_group();
  }

  [[nodiscard]] std::size_t group() const { return group_; }
  bool next_group();
  void add_chunk(PlannedChunk chunk) { queue_.add(std::move(chunk)); }

  const Event* next();
  const Event* next_before(Nanos until);
  ScopeRun next_run(Nanos until, std::size_t spared);

  [[nodiscard]] const Segment* segment() const {
    return queue_.current() != nullptr ? queue_.current()->segment : nullptr;
  }
  [[nodiscard]] std::optional<EventPosition> position() const {
    if (segment() == nullptr || queue_.current()->phase != Cursor::Phase::events) return std::nullopt;
    return EventPosition{segment()->stream, queue_.current()->position.index() - 1};
  }
  [[nodiscard]] EventPosition place_of_last() const;
  [[nodiscard]] EventPosition next_position(const LiveThread& thread) const;
  [[nodiscard]] const Threads& threads() const { return threads_; }
  [[nodiscard]] const Fibers& fibers() const { return fibers_; }

  [[nodiscard]] bool at_plain_scope() const {
    return queue_.current() != nullptr && queue_.current()->position.at_plain_scope();
  }
  [[nodiscard]] bool may_recurse() const;
  [[nodiscard]] const Thread* find_thread(const Recording& recording, std::uint32_t tid) const {
    return threads_.find(recording.number, tid);
  }
  [[nodiscard]] std::uint64_t interruptions(const Recording& recording) const {
    return progress_[recording.number - first_recording_].interruptions;
  }
  [[nodiscard]] std::span<const OpenScope> abandoned() const { return fibers_.abandoned(); }
  [[nodiscard]] std::uint64_t breaks() const { return breaks_; }

 private:
  // What the events so far say of a recording.
  struct RecordingProgress {
    std::uint64_t lost = 0;
    Nanos switches_known_until = -1;
    std::uint64_t pauses = 0;
    std::uint64_t interruptions = 0;
  };

  // Each takes a step, and returns whether that made an event.
  bool step(Cursor& cursor);
  bool bind(Cursor& cursor);
  bool restore(Cursor& cursor);
  bool deliver(Cursor& cursor);
  bool deliver_end_near_fiber(Cursor& cursor, LiveThread& thread);
  bool kernel_reports_exit(const Cursor& cursor, const LiveThread& thread);
  bool deliver_other(Cursor& cursor, const Site& site);
  bool deliver_about_thread(Cursor& cursor, const Site& site);
  bool deliver_final(Cursor& cursor);
  bool follow_fiber(const Cursor& cursor, LiveThread& thread);
  bool end_brought(Cursor& cursor);
  bool forget_fiber(const Cursor& cursor, LiveThread& thread);
  bool open_scope(LiveThread& thread);
  bool close_scope(const Cursor& cursor, LiveThread& thread, EventType type);
  bool rename(const Cursor& cursor, LiveThread& thread, std::string_view name);
  bool end_thread(const Cursor& cursor, LiveThread& thread);

  void start_event(const Cursor& cursor, const Site& site, const Thread* thread);
  void read_payload(const Cursor& cursor, const Site& site);
  LiveThread& thread_for(const Cursor& cursor, std::uint32_t tid);
  RecordingProgress& progress_of(const Cursor& cursor) { return progress_[cursor.recording - first_recording_]; }
  void begin_group();
  void finish();

  Trace& trace_;
  NameTable& names_ = trace_.vocabulary().names();
  bool scope_arguments_;
  std::size_t group_;
  std::size_t after_groups_;
  bool reads_to_end_;
  bool finished_ = false;
  std::uint64_t breaks_ = 0;
  SegmentQueue queue_;
  std::uint32_t first_recording_ = 0;
  std::vector<RecordingProgress> progress_;  // of the group's recordings
  Threads threads_;
  SlotNumbers scope_slots_;
  Fibers fibers_{scope_slots_};
  LinkCategories links_{names_};
  Event event_;
  std::vector<Argument> arguments_;

  UnpairedScopes unpaired_;
  bool unmatched_end_ = false;                 // a thread had an end too many while some scope was open
  bool open_at_exit_ = false;                  // a thread ended with open scopes
  std::optional<std::uint64_t> last_to_skip_;  // the serial of the last thread that skipped an end

  const Site* const name_site_ = trace_.vocabulary().made_site(EventType::thread_name, "thread_name");
  const Site* const exit_site_ = trace_.vocabulary().made_site(EventType::thread_exit, "thread_exit");
  const Site* const crash_site_ = trace_.vocabulary().made_site(EventType::crash, "crash");
  const Site* const lost_site_ = trace_.vocabulary().made_site(EventType::lost, "lost");
  const Site* const leave_site_ = trace_.vocabulary().made_site(EventType::fiber_leave, "fiber_leave");
  const Site* const unknown_site_ = trace_.vocabulary().made_site(EventType::begin, "begin", "tacho:unknown");
};

}  // namespace tacho
