#include "tools/export/linked_events.hpp"

#include <algorithm>
#include <array>

#include "analysis/model/async_spans.hpp"
#include "tools/output/values.hpp"

namespace tacho {
namespace {

// A fiber that has no open scope may never run again.
constexpr std::size_t kMostFiberNames = 100'000;

// A span that is submitted may never run.
constexpr std::size_t kMostSubmissions = 1 << 20;

LinkKey fiber_key(const Event& event) { return {event.recording, kEmptyName, event.id.value_or(Id())}; }

Argument thread_argument(std::string_view key, std::uint32_t tid) {
  return {key, FieldType::unsigned_integer, tid, {}};
}

}  // namespace

std::string_view LinkedEvents::title(std::string_view prefix, std::string_view name) {
  title_.clear();
  title_.write(prefix, name);
  return title_.text();
}

Mark LinkedEvents::with_id(const Event& event, Mark mark) {
  if (!event.id) return mark;
  id_ = hex(*event.id);
  arguments_.resize(1 + mark.args.size());
  arguments_.front().key = "id";
  arguments_.front().type = FieldType::string;
  arguments_.front().bytes = id_;
  std::ranges::copy(mark.args, arguments_.begin() + 1);
  mark.args = arguments_;
  return mark;
}

void LinkedEvents::add(const Event& event, const Track& own) {
  const Mark mark{event.time, reader_.trace().name(event.name), event.args, event.site};
  if (event.type == EventType::fiber_enter) return enter_fiber(event, own);
  if (event.type == EventType::fiber_leave) return leave_fiber(event, own);
  if (event.type == EventType::span) return add_span(event, mark);
  if (event.type == EventType::queue_submit) return add_submission(event, own, mark);
  if (event.type == EventType::async_begin || event.type == EventType::async_end) return add_async(event, mark);
  Locks::follows(event) ? add_lock(event, own) : add_flow(event, own, mark);
}

void LinkedEvents::end_lost(const Track& track, std::size_t slices, Nanos time) {
  if (slices > 0) timeline_.instant(track, {time, "tacho:end lost"});
  for (; slices > 0; --slices) timeline_.end(track, {time});
}

// The thread's track shows when it ran the fiber, and the fiber's track has its scopes.
void LinkedEvents::enter_fiber(const Event& event, const Track& own) {
  if (fiber_names_.size() == kMostFiberNames) fiber_names_.clear();
  NameId& name = fiber_names_[fiber_key(event)];
  if (event.name != kEmptyName) name = event.name;
  timeline_.begin(
      own, with_id(event, {event.time, name == kEmptyName ? "fiber" : reader_.trace().name(name), {}, event.site}));
  note_step(event);

  auto parked = extract(parked_, fiber_key(event));
  if (parked && parked->scopes != event.moved.size()) end_lost(*parked->lane, parked->scopes, event.time);
  threads_[*event.thread].fiber =
      parked ? parked->lane
             : flow_lanes_.take(*event.recording,
                                name == kEmptyName ? "Fibers" : title("Fiber ", reader_.trace().name(name)));
}

void LinkedEvents::leave_fiber(const Event& event, const Track& own) {
  note_step(event);
  Lanes::Lane* track = std::exchange(threads_[*event.thread].fiber, nullptr);
  if (track == nullptr) {
    // Its entry is not in the trace, so its scopes were shown on the thread. They go on from here.
    for (std::size_t i = 0; i < event.moved.size(); ++i) timeline_.end(own, {event.time});
    if (!event.id || event.moved.empty()) return;
    track = flow_lanes_.take(*event.recording, "Fibers");
    for (std::size_t i = 0; i < event.moved.size(); ++i) timeline_.begin(*track, {event.time, "tacho:continued"});
  } else {
    timeline_.end(own, {event.time});
  }
  if (!event.id) end_lost(*track, event.moved.size(), event.time);
  if (!event.id || event.moved.empty()) return Lanes::give_back(track);
  parked_[fiber_key(event)] = {track, event.moved.size()};
}

void LinkedEvents::add_async(const Event& event, const Mark& mark) {
  if (Lanes::Lane* earlier = extract(spans_, LinkKey(event)).value_or(nullptr)) {
    event.type == EventType::async_end ? timeline_.end(*earlier, mark) : end_lost(*earlier, 1, event.time);
    Lanes::give_back(earlier);
  }
  if (event.type == EventType::async_end) return;
  Lanes::Lane* lane = spans_[LinkKey(event)] = lanes_.take(*event.recording, reader_.trace().label(event.name));
  timeline_.begin(*lane, with_id(event, mark));
}

void LinkedEvents::add_span(const Event& event, Mark mark) {
  const std::optional<TimeRange> span = given_times(event);
  if (!span) return;
  const Argument& name = event.args.front();
  const std::string_view lane = title(name.bytes, name.cut ? kCutMark : "");
  const Argument* id = submission_of(event.args);
  Lanes& lanes = id != nullptr ? flow_lanes_ : lanes_;
  const Track& track = timeline_.has_plain_tracks() ? lanes.nest(*event.recording, lane, span->from, span->to)
                                                    : lanes.place(*event.recording, lane, span->from, span->to);
  mark.time = span->from;
  mark.args = given_arguments(mark.args);
  timeline_.begin(track, mark);

  // An arrow cannot point back in time, as it would if the queue's clock were a little off.
  const auto arrow = id != nullptr ? extract(submissions_, {event.recording, kEmptyName, Id{id->bits}}) : std::nullopt;
  if (arrow && arrow->time <= span->from)
    timeline_.flow(track, track, {span->from, mark.name}, {arrow->flow, Flow::Step::last});
  timeline_.end(track, {span->to, mark.name});
}

void LinkedEvents::add_submission(const Event& event, const Track& own, const Mark& mark) {
  if (event.args.empty() || !timeline_.has_plain_tracks()) return;
  if (submissions_.size() == kMostSubmissions) submissions_.clear();
  submissions_[{event.recording, kEmptyName, Id{event.args.front().bits}}] = {++flow_count_, event.time};
  draw_flow_step(event, own, {mark.time, mark.name, {}, mark.site}, Flow{flow_count_, Flow::Step::first});
}

void LinkedEvents::add_flow(const Event& event, const Track& own, const Mark& mark) {
  const bool ends = event.type == EventType::flow_end;
  const auto [entry, is_new] = flows_.try_emplace(LinkKey(event));
  const bool starts = is_new || event.type == EventType::flow_begin;
  if (starts) entry.value() = ++flow_count_;
  const Flow flow{entry->second, starts ? Flow::Step::first : ends ? Flow::Step::last : Flow::Step::middle};
  if (ends) flows_.erase(LinkKey(event));
  draw_flow_step(event, own, mark, starts && ends ? std::nullopt : std::optional(flow));
}

// An arrow needs a slice at each end.
void LinkedEvents::draw_flow_step(const Event& event, const Track& own, const Mark& mark, std::optional<Flow> flow) {
  const Thread& thread = *event.thread;
  const Track& track = scope_track(thread, own);
  const bool in_scope = thread.open.size() > (thread.fiber ? thread.fiber->base : 0);
  if (!in_scope) timeline_.begin(track, with_id(event, mark));
  if (flow) timeline_.flow(track, own, {event.time, mark.name}, *flow);
  if (!in_scope) timeline_.end(track, {event.time, mark.name});
  if (in_scope && !mark.args.empty()) timeline_.instant(track, with_id(event, mark));
}

const Track& LinkedEvents::lane_for_wait(const Recording& recording, const LockWait& wait) {
  return lanes_.place(recording, title("Waits for ", reader_.trace().label(wait.name)), wait.from, wait.to);
}

const Track& LinkedEvents::track_for_wait(const Thread& thread, const Track& own, const LockWait& wait) {
  const bool nests = threads_[thread].last_step <= wait.from;
  return nests ? scope_track(thread, own) : lane_for_wait(*thread.recording, wait);
}

// Returns the slice's name. The caller ends the slice if the wait has ended.
std::string LinkedEvents::begin_wait(const Track& track, const LockWait& wait) {
  const std::array arguments = {thread_argument("held by", wait.behind ? wait.behind->thread.tid : 0)};
  std::string name = "wait for " + reader_.trace().label(wait.name);
  timeline_.begin(track, {wait.from, name, std::span(arguments).first(wait.behind ? 1 : 0)});
  return name;
}

void LinkedEvents::add_lock(const Event& event, const Track& own) {
  const Locks::Outcome outcome = locks_.add(event);
  if (outcome.wait) {
    const Track& track = track_for_wait(*event.thread, own, *outcome.wait);
    const std::string name = begin_wait(track, *outcome.wait);
    timeline_.end(track, {event.time, name});
  }
  if (!outcome.held) return;
  const std::string name = reader_.trace().label(event.name);
  const Nanos begin = event.time - *outcome.held;
  const Track& track = lanes_.place(*event.recording, title("Lock ", name), begin, event.time);
  const Argument holder = thread_argument("tid", event.thread->tid);
  timeline_.begin(track, with_id(event, {begin, name, {&holder, 1}}));
  timeline_.end(track, {event.time, name});
}

void LinkedEvents::thread_done(const Thread& thread, const Track& own, Nanos time) {
  if (const std::optional<LockWait> wait = locks_.wait_of(LockUser::of(thread), time))
    begin_wait(track_for_wait(thread, own, *wait), *wait);
  locks_.thread_done(thread);
  threads_.erase(thread);
}

void LinkedEvents::recording_done(const Recording& recording, Nanos time) {
  for (const LockWait& wait : locks_.open_waits(recording, time)) begin_wait(lane_for_wait(recording, wait), wait);
}

}  // namespace tacho
