#include "collectors/scheduler/totals_collector.hpp"

#include "collectors/common/event_sites.hpp"
#include "platform/clock.hpp"

namespace tacho {

bool TotalsCollector::start(const CollectorThread& caller) {
  if (!own_waiting_time()) return false;
  times_site_ = sink_.site(kThreadTimesSite);
  name_site_ = sink_.site(kThreadNameSite);
  exit_site_ = sink_.site(kThreadExitSite);
  writer_tid_ = caller.is_ours ? current_tid() : 0;

  // What threads did before the recording does not count.
  TaskList tasks;
  while (const std::optional<Task> task = tasks.next()) {
    ThreadEntry* thread = task->tid == writer_tid_ ? nullptr : threads_.find_or_add(task->tid);
    if (thread == nullptr) continue;
    thread->running = running_time_of(task->tid).value_or(0);
    thread->waiting = waiting_time_of(task->proc_id).value_or(0);
  }
  return true;
}

void TotalsCollector::write(ThreadEntry& thread, const ThreadSample& sample) {
  // If a total has fallen, either a new thread has reused the tid, or this final sample is older than the last poll.
  if (sample.running < thread.running || sample.waiting < thread.waiting) {
    if (sample.time <= thread.accounted_at) return;
    thread.running = thread.waiting = 0;
  }
  if (sink_.open_batch(1) == 0) return;
  thread.accounted_at = monotonic_now();
  sink_.add(times_site_, sample.time,
            {sample.tid, static_cast<Word>(sample.running - thread.running),
             static_cast<Word>(sample.waiting - thread.waiting)});
  sink_.close_batch(true);
  thread.running = sample.running;
  thread.waiting = sample.waiting;
}

void TotalsCollector::collect_ended() {
  for (const ThreadSample& last : last_samples_.take()) {
    ThreadEntry* thread = threads_.find_or_add(last.tid);
    if (thread == nullptr) continue;
    if (thread->ended) thread->running = thread->waiting = 0;
    write(*thread, last);
    thread->ended = true;
    // Keep the entry while the thread is still exiting, or collect_all() would treat it as a new thread.
    if (!running_time_of(last.tid)) threads_.remove(last.tid);
  }
}

void TotalsCollector::collect_all(bool force) {
  TaskList tasks;
  while (const std::optional<Task> task = tasks.next()) {
    ThreadEntry* thread = task->tid == writer_tid_ ? nullptr : threads_.find_or_add(task->tid);
    if (thread == nullptr) continue;
    const Nanos now = monotonic_now();
    const std::optional<Nanos> running = running_time_of(task->tid);
    if (!running || (*running == thread->running && !force)) continue;
    const std::optional<Nanos> waiting = waiting_time_of(task->proc_id);
    const ThreadName name = name_of(task->proc_id);

    // If the thread has left its final totals meanwhile, they replace this sample.
    collect_ended();
    thread = threads_.find(task->tid);
    if (thread == nullptr || thread->ended || !waiting) continue;
    write(*thread, {task->tid, now, *running, *waiting});
    if (!name.empty() && name.view() != thread->name_text() && sink_.open_batch(1) != 0) {
      thread->set_name(name);
      sink_.add_named(name_site_, now, name, {task->tid});
      sink_.close_batch(true);
    }
  }

  collect_ended();
  threads_.for_each([&](ThreadEntry& thread) {
    const std::uint32_t tid = thread.task.tid;
    if (running_time_of(tid)) return;
    // A thread that recorded nothing has no stream to say that it ended.
    if (!thread.ended && sink_.open_batch(1) != 0) {
      sink_.add(exit_site_, monotonic_now(), {tid});
      sink_.close_batch(true);
    }
    threads_.remove(tid);
  });
}

}  // namespace tacho
