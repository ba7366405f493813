#include "collectors/wake_estimator.hpp"

#include <algorithm>
#include <utility>

namespace tacho {
namespace {

using Kind = SwitchRecord::Kind;
using State = ThreadEntry::State;

// For a switch-in after a sleep, `waited` is the whole sleep for now.
void follow(SwitchRecord& record, ThreadEntry& thread) {
  State next = thread.state;
  switch (record.kind) {
    case Kind::start:
      next = State::born;
      thread.waiting = thread.unexplained = 0;
      thread.waiting_known = true;
      break;
    case Kind::in:
      next = State::running;
      if (thread.state == State::preempted || thread.state == State::born) {
        thread.unexplained -= record.time - thread.since;
      } else if (thread.state == State::asleep || (thread.state == State::unknown && thread.waiting_known)) {
        thread.slept += record.waited = std::max<Nanos>(record.time - thread.since, 0);
      }
      break;
    case Kind::out:
    case Kind::preempted:
      if (thread.state == State::running || thread.state == State::unknown) {
        next = record.kind == Kind::out ? State::asleep : State::preempted;
      }
      break;
    default:
      return;
  }
  if (std::exchange(thread.state, next) == next) {
    record.kind = Kind::duplicate;
  } else {
    thread.since = record.time;
  }
}

}  // namespace

void note_waiting_time(ThreadEntry& thread, Nanos time, Nanos waiting) {
  thread.sampled = true;
  thread.sampled_at = time;
  thread.sampled_waiting = waiting;
}

void estimate_waits(std::span<SwitchRecord> records, Nanos until, ThreadTable& threads) {
  const auto for_each_due = [&](const auto& visit) {
    for (SwitchRecord& record : records) {
      ThreadEntry* thread = record.estimated ? nullptr : threads.find_or_add(record.tid);
      if (thread != nullptr && record.time <= std::max(until, thread->sampled_at)) visit(record, *thread);
    }
  };

  for_each_due(follow);
  for_each_due([](SwitchRecord& record, ThreadEntry& thread) {
    record.estimated = true;
    if (std::exchange(thread.sampled, false)) {
      thread.unexplained = thread.waiting_known ? thread.unexplained + thread.sampled_waiting - thread.waiting : 0;
      thread.waiting = thread.sampled_waiting;
      thread.waiting_known = true;
    }
    if (record.kind == Kind::in && record.waited > 0) {
      const Nanos sleep = record.waited;
      const double share = static_cast<double>(thread.unexplained) / static_cast<double>(thread.slept);
      record.waited = static_cast<Nanos>(static_cast<double>(sleep) * std::clamp(share, 0.0, 1.0));
      thread.unexplained -= record.waited;
      thread.slept -= sleep;
    }
    // What is left over may be a wait that is still going on; for a running thread it is noise.
    if (thread.slept == 0 && (thread.state == State::running || thread.unexplained < 0)) thread.unexplained = 0;
  });
}

void forget_state(ThreadEntry& thread) {
  thread.state = State::unknown;
  thread.waiting_known = false;
  thread.unexplained = thread.slept = 0;
}

}  // namespace tacho
