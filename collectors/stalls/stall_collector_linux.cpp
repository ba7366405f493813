#include "collectors/stalls/stall_collector.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

#include "platform/clock.hpp"
#include "platform/sync.hpp"

namespace tacho {
namespace {

// The costs that are charged to a budget for steps that are too short to measure.
constexpr Nanos kWakeUpCost = 40 * kMicrosecond;
constexpr Nanos kClockReadCost = kMicrosecond;

// If the writer is awake for other work this long after a check, it checks early, which postpones the next wake-up.
constexpr Nanos kMinCheckInterval = 4 * kMillisecond;
constexpr Nanos kMinSleep = kMillisecond / 2;

// Work that needs a system call for every thread waits for the longer of a fixed time and a time per thread.
constexpr Nanos kSlowInterval = 120 * kMillisecond;
constexpr Nanos kSlowIntervalPerThread = 3 * kMillisecond;

// Above this shortage, the rest of the budget is reserved for threads that seldom wait.
constexpr double kMaxShortageForRoutineWaits = 0.5;

// An idle program, or a stall, is checked again after this fraction of its age.
constexpr Nanos kAgePerCheck = 4;
// A thread in a scope counts as active if it runs for more than one part in this many of the time.
constexpr Nanos kActiveShare = 10;
constexpr int kLongestChain = 8;  // how many holders of mutexes are followed from one stall

// The names of Tacho's own threads, which may also belong to another copy of the library.
constexpr std::string_view kOwnThreads = "tacho-writer tacho-keeper tacho-starter";

// Returns 0 if it is not known.
std::uint32_t awaited_thread(const WaitObject& object) {
  return object.kind == "join" ? static_cast<std::uint32_t>(object.id) : object.holder;
}

}  // namespace

Mapped<StallCollector> StallCollector::start(CollectorContext& context) {
  std::string_view refusal = kOutOfMemory;
  if (!context.selection.stalls) {
    refusal = kNotSelected;
  } else if (!context.caller.may_start_threads) {
    refusal = "stalls are seen by the writer thread, and TACHO_WRITER=none allows none";
  } else if (context.unwinder != nullptr) {
    if (auto collector = Mapped<StallCollector>::make(context)) return collector;
  }
  context.findings.source("STALLS", refusal);
  return {};
}

StallCollector::StallCollector(CollectorContext& context)
    : context_(context),
      refusal_(context.caller.is_ours ? why_calls_are_hidden() : Message::of("the writer thread has not started")),
      inspector_(*context.unwinder) {
  findings_.source("STALLS", refusal_);
  last_check_ = active_at_ = monotonic_now();
  generation_ = activity_.generation();
}

Nanos StallCollector::slow_interval() const {
  return std::max(kSlowInterval, static_cast<Nanos>(threads_.size()) * kSlowIntervalPerThread);
}

// A program may stop being dumpable, and become so again, at any time.
bool StallCollector::check_permission(Nanos now) {
  permission_checked_ = now;
  const Message refusal = why_calls_are_hidden();
  if (refusal.view() != std::exchange(refusal_, refusal).view()) findings_.source("STALLS", refusal_);
  if (refusal_.empty()) return true;
  for (WatchedThread& thread : threads_.all()) end_stall(thread, thread.read_at);
  return false;
}

Nanos StallCollector::collect(bool /*force*/) {
  timed_waits_.write(threads_);
  const std::optional<Nanos> next = has_writer_ ? check_threads() : std::nullopt;
  context_.writer_wakes_often = next.has_value();
  return next.value_or(kNever);
}

std::optional<Nanos> StallCollector::check_threads() {
  const Nanos now = now_ = monotonic_now();
  if (activity_.is_paused()) return std::nullopt;
  if (!refusal_.empty() && (now - permission_checked_ < kSecond || !check_permission(now))) return std::nullopt;
  if (!idle_ && now < std::min(next_check_, last_check_ + kMinCheckInterval)) return next_check_;

  active_at_ = std::max(active_at_, activity_.last_announcement(now));
  const bool announced = now - active_at_ < ActivitySource::kAnnounceInterval;
  // The longer the program has been idle, the less often the writer checks whether it still is.
  if (idle_ && !announced && now - last_check_ < std::min((now - ran_at_) / kAgePerCheck, kHangThreshold))
    return std::nullopt;
  if ((announced || !idle_) && !read_events()) return next_check_ = now + kMillisecond;
  if (idle_ && !announced) {
    note_whether_program_ran(now);
  } else {
    ran_at_ = now;
  }
  if (needs_list_ || (listed_at_ < ran_at_ && now - listed_at_ >= slow_interval())) {
    if (needs_list_ || has_ended_thread_ || thread_count() != threads_.size()) list_threads(now);
    listed_at_ = now;
  }
  // Write ongoing stalls again only if the program has recorded since. Otherwise they alone could fill a small ring.
  if (active_at_ >= generation_began_ && std::exchange(generation_, activity_.generation()) != generation_)
    generation_began_ = now;

  for_short_waits_.refill(now);
  for_hangs_.refill(now);
  Nanos wanted = kNever;
  const std::span<WatchedThread> threads = threads_.all();
  first_to_check_ = first_to_check_ + 1 < threads.size() ? first_to_check_ + 1 : 0;
  for (const std::span<WatchedThread> part : {threads.subspan(first_to_check_), threads.first(first_to_check_)}) {
    for (WatchedThread& thread : part) wanted = std::min(wanted, watch(thread));
  }
  if (!context_.caller.own_descriptors) inspector_.close_files();
  last_check_ = now;

  idle_ = now - active_at_ >= ActivitySource::kAnnounceInterval && activity_.wake_at_next_announcement();
  if (idle_) return std::nullopt;
  next_check_ = std::clamp(wanted, now + kMinSleep, now + check_interval_);
  // An early check postpones the next regular one, so only that fraction of a wake-up is an extra cost.
  for_short_waits_.spend(kWakeUpCost * (now + check_interval_ - next_check_) / check_interval_);
  return next_check_;
}

void StallCollector::collect_last() {
  timed_waits_.write(threads_);
  for (WatchedThread& thread : threads_.all()) {
    const Nanos last_seen = thread.read_at;
    if (thread.stall != 0 && has_run(thread)) end_stall(thread, last_seen);
  }
}

bool StallCollector::read_events() {
  std::span<const ThreadActivity> recorders;
  if (!activity_.read(recorders)) return false;
  for (const ThreadActivity& recorder : recorders) {
    WatchedThread* thread = threads_.find_or_add(recorder.tid);
    if (thread == nullptr) continue;
    thread->in_scope = recorder.in_scope;
    if (thread->last_event == recorder.last_event) continue;
    end_stall(*thread, thread->read_at);
    thread->note_event(recorder.last_event, last_check_);
    active_at_ = std::max(active_at_, recorder.last_event);
  }
  return true;
}

// The process's CPU time minus the writer's changes only if another thread runs. In an idle process, these three calls
// replace a reading of every thread's clock.
void StallCollector::note_whether_program_ran(Nanos now) {
  const Nanos own_before = thread_cpu_time();
  const Nanos all = process_cpu_time();
  const Nanos at_least = all - thread_cpu_time();
  const Nanos at_most = all - own_before;
  if (at_least > program_cpu_time_) {
    ran_at_ = now;
    program_cpu_time_ = at_most;
  } else {
    program_cpu_time_ = std::min(program_cpu_time_, at_most);
  }
}

// Finds the threads that record nothing, and forgets those that have ended.
void StallCollector::list_threads(Nanos now) {
  needs_list_ = has_ended_thread_ = false;
  for (WatchedThread& thread : threads_.all()) {
    thread.task.proc_id = 0;
    thread.holds_mutex = false;
  }
  TaskList tasks;
  while (const std::optional<Task> task = tasks.next()) {
    WatchedThread* thread = threads_.find_or_add(task->tid);
    if (thread == nullptr) continue;
    thread->task = *task;
    if (thread->quiet_since != 0) continue;
    // The thread started after the last listing, or else before the recording, in which case its wait counts from now.
    thread->quiet_since = listed_at_ != 0 ? listed_at_ : now;
    thread->read_at = listed_at_;
    thread->is_ours = task->tid == current_tid();
  }
  // The list can skip a thread while others end, which must not end its stall.
  for (WatchedThread& thread : threads_.all()) {
    if (thread.task.proc_id == 0 && has_ended(thread.task.tid)) end_stall(thread, thread.read_at);
    if (thread.stall != 0) watch_holder(threads_.stall_of(thread).object.holder);
  }
  threads_.remove_if([](const WatchedThread& thread) { return thread.task.proc_id == 0 && thread.stall == 0; });
  if (threads_.is_full() && !std::exchange(was_full_, true))
    findings_.add("note", Message::of("Only ", kMostWatchedThreads, " threads at a time were watched for stalls."));
}

// Returns when the writer should wake up for this thread.
Nanos StallCollector::watch(WatchedThread& thread) {
  if (thread.is_ours || !refusal_.empty()) return kNever;
  if (thread.stall != 0) follow_stall(thread);
  if (thread.stall != 0) return kNever;

  const bool may_hang = now_ - thread.quiet_since >= kHangThreshold;
  CpuBudget& budget = may_hang && for_short_waits_.shortage() > 0 ? for_hangs_ : for_short_waits_;
  if (budget.is_spent()) return kNever;
  const double shortage = for_short_waits_.shortage();
  const Nanos threshold = thread.threshold(shortage, slow_interval(), lowest_threshold_);
  const bool seldom_waits = threshold == lowest_threshold_;
  if (!seldom_waits && !may_hang && shortage > kMaxShortageForRoutineWaits) return kNever;
  WatchedThread::Step step = thread.next_step(threshold, lowest_threshold_);
  if (now_ >= step.from) {
    budget.spend(kClockReadCost);
    if (!has_run(thread) && step.inspects) {
      const Nanos before = thread_cpu_time();
      inspect(thread);
      if (free_inspections_ == 0) budget.spend(thread_cpu_time() - before);
      if (free_inspections_ != 0) --free_inspections_;
    }
    step = thread.next_step(threshold, lowest_threshold_);
  }
  return thread.stall == 0 && seldom_waits ? step.by : kNever;
}

// Reads the thread's CPU clock, and returns whether that has moved since the last reading.
bool StallCollector::has_run(WatchedThread& thread) {
  const std::optional<Nanos> cpu_time = running_time_of(thread.task.tid);
  const Nanos now = monotonic_now();
  if (!cpu_time) {
    // The thread has ended, and stays in the table until the next listing.
    thread.has_events = thread.in_scope = thread.holds_mutex = false;
    thread.note_not_blocked(now);
    has_ended_thread_ = true;
    return true;
  }
  const Nanos interval = now - thread.read_at;
  const Nanos ran = thread.note_cpu_time(*cpu_time, now);
  // A long scope that computes may stall at any moment. One that wakes now and then to find nothing to do is idle.
  if (thread.in_scope && ran > interval / kActiveShare) active_at_ = now;
  return ran != 0;
}

void StallCollector::inspect(WatchedThread& thread) {
  if (thread.task.proc_id == 0 && proc_is_ours_) thread.task.proc_id = thread.task.tid;
  if (thread.task.proc_id == 0) {
    needs_list_ = true;
    return;
  }
  const bool needs_name = !thread.has_events && !thread.is_named;
  const ThreadName name = needs_name ? name_of(thread.task.proc_id) : ThreadName();
  thread.is_ours = any_matches(kOwnThreads, name);
  if (thread.is_ours) return;

  // The thread was blocked at this time if its clock is the same after the inspection as it was before.
  const Nanos time = monotonic_now();
  const ThreadInspector::Outcome outcome = inspector_.inspect(thread.task, thread.cpu_time, time, found_);
  if (outcome == ThreadInspector::Outcome::hidden) check_permission(time);
  if (outcome != ThreadInspector::Outcome::blocked) return thread.note_not_blocked(time);

  if (needs_name) thread.is_named = sink_.offer_record({name_site_, time, {thread.task.tid}, {}, name.view()});
  found_.earliest = thread.quiet_since;
  found_.latest = thread.still_from;
  threads_.begin_stall(thread, found_);
  write_stall(thread, time);

  // Refresh the stalls along the chain of holders. With an outdated holder, this stall could look like a deadlock.
  std::uint32_t next = awaited_thread(found_.object);
  for (int step = 0; step < kLongestChain && next != thread.task.tid; ++step) {
    WatchedThread* holder = threads_.find(next);
    if (holder == nullptr || holder->stall == 0) break;
    check_stall(*holder);
    next = holder->stall != 0 ? awaited_thread(threads_.stall_of(*holder).object) : 0;
  }
}

// An old stall is checked less often than a new one, and none is checked while the whole program is idle.
void StallCollector::follow_stall(WatchedThread& thread) {
  const bool is_stale = thread.written_in != generation_;
  if (thread.read_at >= ran_at_ && !is_stale) {
    thread.read_at = now_;
    return;
  }
  const Nanos interval =
      std::clamp((thread.read_at - thread.quiet_since) / kAgePerCheck, kMinCheckInterval, slow_interval());
  if (is_stale || now_ - thread.read_at >= interval) check_stall(thread);
}

// The thread may have woken without recording anything, and a mutex may have passed from one holder to another.
void StallCollector::check_stall(WatchedThread& thread) {
  const Nanos last_seen = thread.read_at;
  WaitObject& object = threads_.stall_of(thread).object;
  const Nanos time = monotonic_now();
  // Check first whether the holder has ended, because it may unlock the mutex and then end.
  const bool is_gone = object.holder != 0 && has_ended(object.holder);
  const std::uint32_t holder = object.holder != 0 ? inspector_.holder_of(object.id) : 0;
  if (has_run(thread)) return end_stall(thread, last_seen);
  const std::pair before(object.holder, object.holder_is_gone);
  if (holder != 0) object.holder_is_gone = std::exchange(object.holder, holder) == holder && is_gone;
  if (thread.written_in != generation_ || before != std::pair(object.holder, object.holder_is_gone))
    write_stall(thread, time);
}

// Watches a mutex's holder closely, since the trace must show what it was doing. Returns whether the thread is known.
bool StallCollector::watch_holder(std::uint32_t tid) {
  WatchedThread* holder = threads_.find(tid);
  if (holder != nullptr) holder->holds_mutex = true;
  return holder != nullptr;
}

void StallCollector::write_stall(WatchedThread& thread, Nanos time) {
  const RecordedStall& stall = threads_.stall_of(thread);
  const WaitObject& object = stall.object;
  const std::string_view addresses(reinterpret_cast<const char*>(stall.addresses.data()),
                                   stall.depth * sizeof(std::uint64_t));
  const bool written =
      sink_.offer_record({stall_site_,
                          time,
                          {thread.task.tid, static_cast<Word>(stall.earliest), static_cast<Word>(stall.latest),
                           object.id, object.holder, Word{object.holder_is_gone}},
                          {stall.call, object.kind, object.name, addresses}});
  thread.written_in = written ? generation_ : generation_ - 1;
  if (object.holder != 0 && !object.holder_is_gone && !watch_holder(object.holder)) needs_list_ = true;
}

void StallCollector::end_stall(WatchedThread& thread, Nanos last_seen) {
  if (thread.stall == 0) return;
  // If there is no room for this record, a reader ends the stall at the thread's next event or stall.
  sink_.offer_record({end_site_, monotonic_now(), {thread.task.tid, static_cast<Word>(last_seen)}});
  threads_.end_stall(thread);
  thread.last_stall_seen = last_seen;
}

}  // namespace tacho
