#include "analysis/explain/link_recorder.hpp"

namespace tacho {
namespace {

// A window may cover the whole trace, and memory must not follow its length.
constexpr std::size_t kMostLinks = 200'000;

}  // namespace

Actor LinkRecorder::actor_of(const Thread& thread) const {
  return {lane_of_(Origin(thread)), thread.fiber ? std::optional(thread.fiber->id) : std::nullopt};
}

void LinkRecorder::add_wait(const Actor& waiter, const std::optional<LockWait>& wait) {
  if (!wait || !windows_.touches(wait->from, wait->to)) return;
  if (!timeline_.has_room(timeline_.lock_waits.size(), kMostLinks)) return;
  SeenLockWait& seen = timeline_.lock_waits.emplace_back(SeenLockWait{waiter, wait->name, {wait->from, wait->to}});
  seen.holds = wait->holds;
  if (!wait->behind) return;
  seen.holder = {lane_of_(wait->behind->thread), wait->behind->fiber};
  seen.held_in = wait->behind->scope;
  seen.held = {wait->behind->from, wait->behind->to};
}

void LinkRecorder::add_lock_event(const Event& event) {
  if (const std::optional<LockWait> wait = locks_.add(event).wait) add_wait(actor_of(*event.thread), wait);
}

void LinkRecorder::thread_done(const Thread& thread, Nanos time) {
  if (waits_for_lock(thread)) add_wait(actor_of(thread), locks_.wait_of(LockUser::of(thread), time));
  locks_.thread_done(thread);
}

void LinkRecorder::fiber_done(const Origin& last_thread, std::uint64_t fiber, Nanos time) {
  add_wait({lane_of_(last_thread), fiber}, locks_.wait_of({last_thread.recording->id, true, fiber}, time));
}

Job* LinkRecorder::add_flow_step(const Event& event) {
  const Id id = event.id.value_or(Id());
  const LinkKey key = id.high != 0 ? LinkKey(nullptr, kEmptyName, id) : LinkKey(event);
  std::optional<LastStep> before = extract(flows_, key);
  if (event.type == EventType::flow_begin) before.reset();
  const Thread& thread = *event.thread;
  const Actor actor = actor_of(thread);
  if (before && before->job != nullptr) before->job->taken_by = actor;

  // A job that began before a window may end in it. Such jobs get only a part of the room.
  const Windows::Section& section = windows_.at(event.time);
  const bool is_near =
      section.grain > 0 || (section.range.to - event.time < kSecond / 4 && early_jobs_++ < kMostLinks / 4);
  Job* job = nullptr;
  if (is_near && timeline_.has_room(timeline_.jobs.size(), kMostLinks)) {
    job = &timeline_.jobs.emplace_back(
        Job{.flow = event.name, .id = id, .actor = actor, .begin = event.time, .step = event.time, .end = event.time});
    if (before) job->started_by = before->first_actor;
    if (before) job->submitted = before->time;
    if (!thread.open.empty()) job->scope = thread.open.back().name;
    if (!thread.open.empty() && thread.open.back().begin >= job->submitted.value_or(0))
      job->begin = thread.open.back().begin;
  }
  if (event.type != EventType::flow_end) flows_[key] = {before ? before->first_actor : actor, event.time, job};
  return job;
}

}  // namespace tacho
