#include "tools/export/perfetto_scheduler.hpp"

#include <algorithm>
#include <utility>

#include "analysis/model/scope_walker.hpp"
#include "analysis/wording/text.hpp"
#include "tools/export/perfetto_fields.hpp"

namespace tacho::perfetto {

void Scheduler::enter(const Track& thread, std::uint32_t cpu, Nanos time) {
  // Where switches are missing, the thread may seem to be on another CPU, or another thread on this one.
  leave(thread.tid, time, State::runnable);
  if (cpus_[cpu].tid != 0) leave(cpus_[cpu].tid, time, State::runnable);
  write_ftrace_event(out_, cpu, time, 0, [&](Message<FtraceEvent>& event) {
    Message<SchedSwitch> change(event, FtraceEvent::sched_switch);
    change.add_uint32(SchedSwitch::prev_pid, 0);
    change.add_string(SchedSwitch::next_comm, valid_utf8(thread.name));
    change.add_uint32(SchedSwitch::next_pid, thread.tid);
  });
  cpus_[cpu] = {thread.tid, time};
  tasks_[thread.tid] = {.since = time, .cpu = cpu};
}

void Scheduler::leave(std::uint32_t tid, Nanos time, State state) {
  Task& task = tasks_[tid];
  if (!task.cpu) return;
  write_ftrace_event(out_, *task.cpu, time, tid, [&](Message<FtraceEvent>& event) {
    Message<SchedSwitch> change(event, FtraceEvent::sched_switch);
    change.add_uint32(SchedSwitch::prev_pid, tid);
    change.add_uint32(SchedSwitch::prev_state, static_cast<std::uint32_t>(state));
    change.add_uint32(SchedSwitch::next_pid, 0);
  });
  cpus_[*task.cpu] = {0, time};
  task = {.since = time, .left_as = state};
}

void Scheduler::wake(const Track& thread, std::uint32_t cpu, Nanos time, std::uint32_t waker) {
  write_ftrace_event(out_, cpu, time, waker, [&](Message<FtraceEvent>& event) {
    Message<SchedWaking> waking(event, FtraceEvent::sched_waking);
    waking.add_string(SchedWaking::comm, valid_utf8(thread.name));
    waking.add_uint32(SchedWaking::pid, thread.tid);
    waking.add_uint32(SchedWaking::target_cpu, cpu);
  });
}

void Scheduler::add(const Track& track, const Event& event, const Track* waker) {
  Known& known = known_[event.recording];
  if (event.type == EventType::switches_known) {
    if (event.time > known.until) known.from = event.time;
    known.until = std::max(known.until, event.amount(Field::until));
    return;
  }

  const Task task = tasks_[track.tid];
  const bool asleep = task.newborn || task.left_as == State::sleeping || task.left_as == State::uninterruptible;
  const auto cpu = static_cast<std::uint32_t>(event.amount(Field::cpu));
  if (event.type == EventType::thread_start && !task.cpu && !event.recording->late_switches) {
    tasks_[track.tid] = {.since = event.time, .newborn = true};
  } else if (event.type == EventType::switch_reason) {
    tasks_[track.tid].waits_for_io = event.text(Field::state) == "io";
  } else if (event.type == EventType::wake_up && asleep) {
    wake(track, cpu, event.time, waker != nullptr ? waker->tid : 0);
    tasks_[track.tid] = {.since = event.time, .left_as = State::runnable};
  } else if (event.type == EventType::switch_in) {
    // One nanosecond keeps the wake-up after the sleep, which may be in another CPU's queue.
    const Nanos woken =
        task.newborn ? task.since : std::max(event.time - event.amount(Field::waited_ns), task.since + 1);
    if (asleep && woken < event.time) wake(track, cpu, woken);
    Waits& waits = waits_[track.tid];
    if (task.left_as == State::runnable) waits.preempted += event.time - task.since;
    if (asleep && woken == event.time) waits = {waits.preempted, task.since, event.time, cpu};
    enter(track, cpu, event.time);
  } else if (event.type == EventType::thread_usage) {
    // What preemptions leave of the thread's total wait followed its wake-up.
    const Waits waits = std::exchange(waits_[track.tid], {});
    const Nanos woken =
        std::max(waits.slept_to - (event.amount(Field::preempted_ns) - waits.preempted), waits.slept_from + 1);
    if (woken < waits.slept_to) wake(track, waits.cpu, woken);
  } else if (event.type == EventType::switch_out) {
    // A thread that was running when the data began has no switch_in.
    if (task.cpu != cpu) {
      const bool first = !task.cpu && !task.left_as && cpus_[cpu].tid == 0 && !event.recording->late_switches;
      enter(track, cpu, first ? std::max({task.since, cpus_[cpu].since, known.from}) : event.time);
    }
    const State blocked = task.waits_for_io ? State::uninterruptible : State::sleeping;
    leave(track.tid, event.time, event.amount(Field::preempted) != 0 ? State::runnable : blocked);
  } else if (event.type == EventType::thread_exit) {
    leave(track.tid, event.time, State::dead);
    tasks_.erase(track.tid);
    waits_.erase(track.tid);
  }
}

}  // namespace tacho::perfetto
