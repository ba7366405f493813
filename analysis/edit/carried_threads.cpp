#include "analysis/edit/carried_threads.hpp"

#include <algorithm>

#include "formats/buffer/stream_cursor.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

// A scope may gain arguments for as long as it is open. From this many such events on, the useless ones are removed.
constexpr std::size_t kManyLaterEvents = 1024;

// Removes the events whose arguments all have a newer value.
void remove_superseded(std::vector<CarriedEvent>& events) {
  std::set<std::pair<EventType, std::string>> keys;
  std::vector<CarriedEvent> kept;
  for (auto later = events.rbegin(); later != events.rend(); ++later) {
    const std::size_t known = keys.size();
    for (const Argument& argument : later->event->fields) keys.emplace(later->event->site->type, argument.key);
    if (later->event->site->form == EventForm::rename) keys.emplace(EventType::begin, "name");
    if (keys.size() > known) kept.push_back(std::move(*later));
  }
  std::ranges::reverse(kept);
  kept.reserve(2 * kept.size());
  events = std::move(kept);
}

Segment segment_of(const CarriedStream& stream) {
  Segment segment{};
  segment.stream = stream.id;
  segment.flags = stream.flags;
  segment.tid = stream.tid;
  segment.os_name = stream.os_name;
  segment.given_name = stream.given_name;
  return segment;
}

}  // namespace

void CarriedThreads::resume(const Segment& segment, bool at_start) {
  current_ = &threads_[segment.stream];
  if (!at_start) return;
  const bool is_new = !current_->stream;
  if (is_new) current_->stream = std::make_shared<CarriedStream>();
  CarriedStream& stream = *current_->stream;
  stream.id = segment.stream;
  stream.flags = segment.flags & ~kCarriedSegment;
  stream.tid = segment.tid;
  stream.os_name = segment.os_name;
  stream.given_name = segment.given_name;
  if (segment.first_index != stream.next_index || segment.depth != current_->depth + current_->parking_ends) {
    if (!is_new) forget();
    restore_scopes(segment);
  }
  stream.next_index = segment.first_index;
  current_->last_time = std::max(current_->last_time, segment.start);
}

void CarriedThreads::forget() {
  links_.forget();
  parked_.clear();
}

CarriedScope& CarriedThreads::push_scope() {
  if (current_->depth == current_->scopes.size()) current_->scopes.emplace_back();
  CarriedScope& scope = current_->scopes[current_->depth++];
  scope.later.clear();
  return scope;
}

// After a missing piece, as the reader does.
void CarriedThreads::restore_scopes(const Segment& segment) {
  Thread& thread = *current_;
  thread.running.reset();
  thread.parking_ends = 0;
  thread.depth = std::min<std::size_t>(thread.depth, segment.depth);
  for (std::size_t depth = 0; depth < std::min(thread.depth, segment.open.size()); ++depth) {
    if (segment.open[depth].index >= thread.stream->next_index) thread.depth = depth;
  }
  while (thread.depth < segment.depth) {
    const ListedScope listed = thread.depth < segment.open.size() ? segment.open[thread.depth] : ListedScope{};
    CarriedScope& scope = push_scope() = {};
    scope.index = listed.index;
    if (listed.site != nullptr) scope.begin.hold({listed.site, listed.begin, {.key = {}, .bytes = listed.name}});
  }
}

CarriedEvent CarriedThreads::carried(const StoredEvent& event) const {
  return {current_->stream, current_->stream->next_index, HeldEvent(event)};
}

void CarriedThreads::thread_event(const StoredEvent& event) {
  if (current_ == nullptr) return;
  Thread& thread = *current_;
  CarriedStream& stream = *thread.stream;
  thread.last_time = thread.last_event = event.time;
  if (event.site == nullptr && thread.parking_ends > 0) {
    --thread.parking_ends;
  } else if (event.site == nullptr) {
    if (thread.running && thread.depth <= thread.running->base) thread.running.reset();
    if (thread.depth > 0) --thread.depth;
  } else if (event.is(EventType::begin) && thread.depth < kMaxDepth) {
    CarriedScope& scope = push_scope();
    scope.index = stream.next_index;
    scope.begin.hold(event);
    scope.has_fields = true;
  } else {
    follow(event);
  }
  ++stream.next_index;
  if (!event.is(EventType::thread_exit)) return;
  stream.end.emplace(event);
  scheduling_.note_progress(stream.tid, event.time);
  current_ = nullptr;
  threads_.erase(std::uint64_t{stream.id});
}

void CarriedThreads::follow(const StoredEvent& event) {
  Thread& thread = *current_;
  switch (event.site->type) {
    case EventType::args:
    case EventType::reading:
      if (thread.depth > (thread.running ? thread.running->base : 0)) {
        std::vector<CarriedEvent>& later = thread.scopes[thread.depth - 1].later;
        if (later.size() >= kManyLaterEvents && later.size() == later.capacity()) remove_superseded(later);
        later.push_back(carried(event));
      }
      return;
    case EventType::lost:
    case EventType::resumed:
      return forget();
    case EventType::fiber_enter:
    case EventType::fiber_end:
    case EventType::fiber_leave:
      return follow_fiber(event);
    default:
      if (event.site->has_id) follow_link(event);
  }
}

void CarriedThreads::follow_link(const StoredEvent& event) {
  std::optional<Running>& running = current_->running;
  if (!running) return links_.add(current_->stream, std::nullopt, nullptr, event);
  if ((event.is(EventType::lock_acquired) || event.is(EventType::lock_wait)) && !running->locking) {
    const CarriedEvent& enter = running->fiber.entered();
    running->locking = std::make_shared<LockingStay>(LockingStay{{enter.stream, enter.index, HeldEvent(*enter.event)}});
  }
  links_.add(current_->stream, running->id, running->locking, event);
}

void CarriedThreads::follow_fiber(const StoredEvent& event) {
  Thread& thread = *current_;
  const std::uint64_t id = event.fields.empty() ? 0 : event.fields.front().bits;
  if (event.is(EventType::fiber_enter)) {
    auto parked = parked_.extract(id);
    Running& running =
        thread.running.emplace(Running{id, thread.depth, parked ? std::move(parked.mapped()) : CarriedFiber()});
    return running.fiber.enter(carried(event));
  }
  if (event.is(EventType::fiber_end)) {
    if (thread.running && thread.depth == thread.running->base) thread.running->fiber.end_brought_scope(event);
    return;
  }

  std::optional<Running> running = std::exchange(thread.running, std::nullopt);
  parked_.erase(id);
  if (running && running->locking) running->locking->leave = carried(event);
  if (running && running->id == id &&
      running->fiber.leave(carried(event),
                           std::span(thread.scopes).subspan(running->base, thread.depth - running->base))) {
    parked_.emplace(id, std::move(running->fiber));
  }
  const std::uint64_t parked_scopes = std::min<std::uint64_t>(event.number(Field::scopes), thread.depth);
  thread.depth -= parked_scopes;
  thread.parking_ends += parked_scopes;
}

std::uint64_t CarriedThreads::first_index(std::uint64_t stream) const {
  const auto found = threads_.find(stream);
  return found == threads_.end() || found->second.parking_ends == 0 ? 0 : found->second.stream->next_index;
}

// A thread whose first event is still to come may not have begun.
bool CarriedThreads::is_alive(const Thread& thread) const {
  if (thread.reached_cut) return thread.stream->next_index > 0;
  return !scheduling_.exited_since(thread.stream->tid, thread.last_time);
}

void CarriedThreads::write(RecordingWriter& writer, Nanos from, Nanos to) {
  std::erase_if(threads_, [&](const auto& entry) { return !is_alive(entry.second); });
  CarriedList list;
  for (const auto& [id, fiber] : parked_) fiber.list(list);
  for (auto& [id, thread] : threads_) {
    scheduling_.note_progress(thread.stream->tid, thread.last_event);
    thread.stream->next_index += thread.parking_ends;
    if (thread.running) thread.running->fiber.list(list);
    for (const CarriedScope& scope : std::span(thread.scopes).first(thread.depth)) {
      if (scope.begin->site == nullptr) break;
      list.add(*thread.stream, scope);
    }
  }
  links_.list(list);

  for (const auto& [id, of_stream] : list.sorted()) write_carried(writer, of_stream);
  for (const auto& [id, thread] : threads_) write_state(writer, thread, from);
  scheduling_.write(writer, source_, from, to);
  writer.flush();
}

// The events take the indices just below those of the range, so that no piece of the stream seems to be missing.
void CarriedThreads::write_carried(RecordingWriter& writer, const CarriedList::OfStream& list) const {
  std::vector<const StoredEvent*> events;
  for (const CarriedList::Entry& entry : list.entries) events.push_back(&entry.event);
  if (list.stream->end) events.push_back(&**list.stream->end);

  Segment segment = segment_of(*list.stream);
  segment.flags |= kCarriedSegment;
  segment.first_index = list.stream->next_index - std::min<std::uint64_t>(list.stream->next_index, events.size());
  for (auto event = events.begin(); event != events.end();) {
    segment.start = std::max(segment.start, (*event)->time);
    ChunkBuilder& builder = writer.open_segment(source_, segment);
    do {
      builder.add(**event);
      ++segment.first_index;
      if ((*event)->is(EventType::begin)) ++segment.depth;
      if ((*event)->site == nullptr) --segment.depth;
    } while (++event != events.end() && !builder.full());
    builder.close_segment();
  }
}

void CarriedThreads::write_state(RecordingWriter& writer, const Thread& thread, Nanos time) const {
  Segment segment = segment_of(*thread.stream);
  segment.first_index = thread.stream->next_index;
  segment.start = time;
  segment.depth = static_cast<std::uint32_t>(thread.depth);
  for (const CarriedScope& scope :
       std::span(thread.scopes).first(std::min(thread.depth, StreamCursor::kListedScopes))) {
    if (scope.begin->site == nullptr) break;
    segment.open.push_back({scope.begin->site, scope.index, scope.begin->time, scope.begin->name.bytes});
  }
  writer.open_segment(source_, segment).close_segment();
}

}  // namespace tacho
