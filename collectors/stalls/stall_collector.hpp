// Records what the threads of the process wait for when they are stuck. It runs on the writer thread, which it wakes
// only while the program is active. It is large: make it with Mapped.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "collectors/common/findings.hpp"
#include "collectors/common/sink.hpp"
#include "collectors/stalls/activity.hpp"
#include "collectors/stalls/inspector.hpp"
#include "collectors/stalls/watch_plan.hpp"
#include "collectors/stalls/watched_threads.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class StallCollector {
 public:
  // Says in `findings` whether stalls are recorded, and again whenever that changes. Empty if they never will be.
  static Mapped<StallCollector> start(EventSink& sink, Findings& findings, ActivitySource& activity, bool wanted,
                                      const CollectorThread& caller);
  StallCollector(EventSink& sink, Findings& findings, ActivitySource& activity, const CollectorThread& caller);

  // On the writer thread, which may start later than the recording. Returns when to call it again, or nothing if
  // the writer's other wake-ups will do.
  std::optional<Nanos> collect();
  // Ends the stalls that are over, and looks for no more.
  void collect_last();
  void stop() { inspector_.close_files(); }

 private:
  bool check_permission(Nanos now);
  bool read_events();
  void note_whether_program_ran(Nanos now);
  void list_threads(Nanos now);
  Nanos watch(WatchedThread& thread);
  bool has_run(WatchedThread& thread);
  void inspect(WatchedThread& thread);
  void follow_stall(WatchedThread& thread);
  void check_stall(WatchedThread& thread);
  bool watch_holder(std::uint32_t tid);
  void write_stall(WatchedThread& thread, Nanos time);
  void end_stall(WatchedThread& thread, Nanos last_seen);
  [[nodiscard]] Nanos slow_interval() const;

  EventSink& sink_;
  Findings& findings_;
  ActivitySource& activity_;
  bool keeps_descriptors_;  // the program cannot see them
  SiteId stall_site_ = sink_.site(kStallSite);
  SiteId end_site_ = sink_.site(kStallEndSite);
  SiteId name_site_ = sink_.site(kThreadNameSite);

  Message refusal_;  // empty while stalls can be recorded
  Nanos permission_checked_ = 0;

  // Waits shorter than kHangThreshold have an allowance of their own, so that they cannot keep a hang from being seen.
  CpuAllowance for_short_waits_{1000};
  CpuAllowance for_hangs_{2500};
  // The first ones read the modules' tables, which in a large program would use up an allowance for seconds.
  int free_inspections_ = 16;

  Nanos now_ = 0;  // when the present look began
  Nanos last_look_ = 0;
  Nanos next_look_ = 0;
  Nanos active_at_ = 0;  // when the program last recorded, or ran inside a scope
  Nanos ran_at_ = 0;     // the last look at which any of its threads may have run since the one before
  Nanos listed_at_ = 0;
  Nanos program_cpu_time_ = 0;     // at most this, at `ran_at_`
  bool idle_ = false;              // the writer is not being woken for stalls
  bool needs_list_ = false;        // at the next look
  bool has_ended_thread_ = false;  // in the table, which may therefore have the right size and the wrong threads
  bool was_full_ = false;
  bool proc_is_ours_ = proc_is_ours();
  std::size_t first_turn_ = 0;  // so that no thread always comes last to the allowances
  std::uint64_t generation_ = 0;
  Nanos generation_began_ = 0;

  RecordedStall found_;
  ThreadInspector inspector_;
  WatchedThreads threads_;
};

}  // namespace tacho
