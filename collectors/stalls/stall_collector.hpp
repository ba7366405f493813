// Records what threads wait for when they are blocked for long. It runs on the writer thread, and wakes that only while
// the program is active. watch_plan.hpp explains when each thread is checked.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "collectors/common/collector.hpp"
#include "collectors/stalls/activity.hpp"
#include "collectors/stalls/inspector.hpp"
#include "collectors/stalls/timed_waits.hpp"
#include "collectors/stalls/watch_plan.hpp"
#include "collectors/stalls/watched_threads.hpp"

namespace tacho {

class StallCollector final : public Collector {
 public:
  // Reports in the findings whether stalls are recorded. The collector reports again whenever that changes.
  static Mapped<StallCollector> start(CollectorContext& context);
  explicit StallCollector(CollectorContext& context);

  Nanos collect(bool force) override;
  // Ends the stalls that are over, and looks for no new ones.
  void collect_last() override;
  void stop() override { inspector_.close_files(); }
  void set_writer(std::uint32_t /*tid*/) override { has_writer_ = true; }
  bool report_wait(const TimedWait& wait) override { return timed_waits_.report(wait); }

 private:
  // Checks the threads if that is due. Returns when the next check is, or nothing if it needs no wake-up.
  std::optional<Nanos> check_threads();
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

  CollectorContext& context_;
  EventSink& sink_ = context_.sink;
  Findings& findings_ = context_.findings;
  ActivitySource& activity_ = context_.activity;
  Nanos lowest_threshold_ = lowest_threshold(context_.selection.shortest_stall);
  Nanos check_interval_ = check_interval(lowest_threshold_);
  bool has_writer_ = false;
  SiteId stall_site_ = sink_.site(kStallSite);
  SiteId end_site_ = sink_.site(kStallEndSite);
  SiteId name_site_ = sink_.site(kThreadNameSite);

  Message refusal_;  // empty while stalls can be recorded
  Nanos permission_checked_ = 0;

  // Short waits and hangs have separate budgets, of 1/1000 and 1/2500 of a CPU, so that many short waits hide no hang.
  CpuBudget for_short_waits_{1000};
  CpuBudget for_hangs_{2500};
  // The first inspections are not charged: they load the unwind tables, which could use up a budget for seconds.
  int free_inspections_ = 16;

  Nanos now_ = 0;  // when the current check began
  Nanos last_check_ = 0;
  Nanos next_check_ = 0;
  Nanos active_at_ = 0;  // when the program last recorded, or ran inside a scope
  Nanos ran_at_ = 0;     // the last check at which a thread may have run since the one before
  Nanos listed_at_ = 0;
  Nanos program_cpu_time_ = 0;     // an upper bound on the program's CPU time at `ran_at_`
  bool idle_ = false;              // the writer is not being woken for stalls
  bool needs_list_ = false;        // the threads must be listed at the next check
  bool has_ended_thread_ = false;  // the table has an ended thread, so thread_count() cannot be compared
  bool was_full_ = false;
  bool proc_is_ours_ = proc_is_ours();
  std::size_t first_to_check_ = 0;  // the thread to check first; it rotates, so that all share the budgets
  std::uint64_t generation_ = 0;
  Nanos generation_began_ = 0;

  RecordedStall found_;
  ThreadInspector inspector_;
  TimedWaits timed_waits_{sink_, *context_.unwinder};
  WatchedThreads threads_;
};

}  // namespace tacho
