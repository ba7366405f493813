#include <algorithm>

#include "formats/read/event_maker.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMaxOpenScopes = 4'000'000;

// In a running program, fewer open scopes of one name than this are taken for recursion.
constexpr std::uint64_t kPileOfScopes = 64;

}  // namespace

void EventMaker::begin_group() {
  queue_.begin_group(group_);
  first_recording_ = trace_.groups()[group_].first_recording;
  progress_.assign(trace_.recordings_of(group_).size(), {});
  threads_ = Threads(group_);
  scope_slots_ = {};
  event_ = {};
  finished_ = unmatched_end_ = open_at_exit_ = false;
}

bool EventMaker::next_group() {
  if (group_ + 1 == after_groups_) return false;
  ++group_;
  begin_group();
  return true;
}

const Event* EventMaker::next() {
  fibers_.clear_abandoned();
  if (threads_.has_ended()) threads_.forget_ended();
  while (Cursor* cursor = queue_.earliest()) {
    if (cursor->phase == Cursor::Phase::events ? deliver(*cursor) : step(*cursor)) return &event_;
  }
  finish();
  return nullptr;
}

const Event* EventMaker::next_before(Nanos until) {
  fibers_.clear_abandoned();
  if (threads_.has_ended()) threads_.forget_ended();
  for (Cursor* cursor = nullptr; (cursor = queue_.earliest()) != nullptr && cursor->time < until;) {
    if (step(*cursor)) return &event_;
  }
  return nullptr;
}

EventPosition EventMaker::place_of_last() const {
  const Cursor* cursor = queue_.current();
  if (cursor == nullptr || cursor->segment == nullptr) return {};
  const Segment& segment = *cursor->segment;
  if (cursor->phase != Cursor::Phase::restoring) return {segment.stream, cursor->position.index() - 1};
  // A scope that is too deep to be listed gets an index that no event has.
  const std::size_t depth = cursor->kept_depth - 1;
  return {segment.stream, depth < segment.open.size() ? segment.open[depth].index : ~std::uint64_t{depth}};
}

EventPosition EventMaker::next_position(const LiveThread& thread) const {
  const auto& stream = static_cast<const StreamQueue&>(*thread.stream);
  const bool has_begun = stream.active != nullptr && stream.active->phase >= Cursor::Phase::events;
  return {stream.finished.stream,
          (has_begun ? stream.active->position.index() : stream.finished.index) + thread.silent_ends};
}

ScopeRun EventMaker::next_run(Nanos until, std::size_t spared) {
  Cursor* cursor = queue_.current();
  if (cursor == nullptr || !cursor->position.at_plain_scope() || cursor->phase != Cursor::Phase::events) return {};
  LiveThread* thread = cursor->stream != nullptr ? cursor->stream->thread : nullptr;
  // A node cannot say that it is restored.
  if (thread == nullptr || thread != event_.thread || (cursor->segment->flags & kCarriedSegment) != 0) return {};
  if (thread->undisturbed_until <= cursor->time)
    thread->undisturbed_until = queue_.next_mention(cursor->recording, thread->tid, event_.time);
  const Siblings scopes = cursor->position.take_run(std::min(until, thread->undisturbed_until), spared);
  cursor->time = cursor->position.time();
  return {scopes, &cursor->chunk, may_recurse()};
}

bool EventMaker::may_recurse() const {
  const Cursor& cursor = *queue_.current();
  return cursor.decoded->may_recurse || cursor.stream == nullptr || cursor.stream->thread == nullptr ||
         cursor.stream->thread->carried > 0;
}

bool EventMaker::step(Cursor& cursor) {
  switch (cursor.phase) {
    case Cursor::Phase::waiting:
      break;
    case Cursor::Phase::binding:
      return bind(cursor);
    case Cursor::Phase::restoring:
      return restore(cursor);
    case Cursor::Phase::events:
      return deliver(cursor);
    case Cursor::Phase::ending_brought:
      return end_brought(cursor);
    case Cursor::Phase::crash:
    case Cursor::Phase::lost:
      return deliver_final(cursor);
  }
  return false;
}

LiveThread& EventMaker::thread_for(const Cursor& cursor, std::uint32_t tid) {
  if (LiveThread* thread = threads_.find(cursor.recording, tid)) return *thread;
  if (threads_.alive() >= kMaxLiveThreads) queue_.give_up("1,000,000 live threads");
  return threads_.add(trace_.recordings()[cursor.recording], cursor.recording, tid);
}

bool EventMaker::bind(Cursor& cursor) {
  const Segment& segment = *cursor.segment;
  StreamQueue& stream = *cursor.stream;
  if (stream.thread != nullptr && stream.thread->differs_from_stream() &&
      (cursor.resumption || stream.thread->stored_depth() != segment.depth)) {
    return forget_fiber(cursor, *stream.thread);
  }
  if (stream.thread != nullptr && cursor.resumption) {
    ++stream.thread->holes;
  }
  if (stream.thread != nullptr && cursor.resumption && cursor.resumption->is_loss) {
    ++progress_of(cursor).interruptions;
    ++breaks_;
    fibers_.forget_parked();
  }
  if (stream.thread == nullptr) {
    // The kernel has reported the thread's exit already, so the end of its stream must not start a new thread.
    const Site* first = !cursor.position.done() ? cursor.meaning().site : exit_site_;
    if (stream.started && first != nullptr && first->type == EventType::thread_exit) {
      cursor.phase = Cursor::Phase::events;
      return false;
    }
    LiveThread& thread = thread_for(cursor, segment.tid);
    if (thread.stream != nullptr || (thread.had_stream && (segment.flags & kContinuesThread) == 0)) {
      return end_thread(cursor, thread);
    }
    thread.stream = &stream;
    thread.had_stream = stream.started = true;
    stream.thread = &thread;
  }

  LiveThread& thread = *stream.thread;
  cursor.phase = Cursor::Phase::restoring;
  cursor.kept_depth = std::min<std::size_t>(thread.open.size(), segment.depth);
  for (std::size_t depth = 0; cursor.resumption && depth < std::min(cursor.kept_depth, segment.open.size()); ++depth) {
    if (segment.open[depth].index >= cursor.resumption->missing_from) cursor.kept_depth = depth;
  }

  // The kernel may have reported a newer name than the segment has, so a segment's name counts only if it changes.
  const bool os_name_changed = std::exchange(stream.os_name, std::string(segment.os_name)) != segment.os_name;
  const bool name_withdrawn = std::exchange(thread.named_by_program, !segment.given_name.empty());
  if (thread.named_by_program) return rename(cursor, thread, segment.given_name);
  return (os_name_changed || name_withdrawn) && rename(cursor, thread, segment.os_name);
}

bool EventMaker::restore(Cursor& cursor) {
  const Segment& segment = *cursor.segment;
  LiveThread* thread = cursor.stream->thread;
  const bool settled = thread == nullptr || thread->differs_from_stream();  // as bind() has checked
  if (!settled && thread->open.size() > cursor.kept_depth) return close_scope(cursor, *thread, EventType::end_lost);
  if (settled || cursor.kept_depth == segment.depth) {
    cursor.phase = Cursor::Phase::events;
    cursor.time = std::max(cursor.time, cursor.position.time());
    return false;
  }

  const ListedScope* listed = cursor.kept_depth < segment.open.size() ? &segment.open[cursor.kept_depth] : nullptr;
  const Nanos begin = listed != nullptr
                          ? std::min(listed->begin, !cursor.position.done() ? cursor.position.time() : segment.start)
                          : segment.start;
  if (begin > cursor.time) {
    cursor.time = begin;
    return false;
  }
  ++cursor.kept_depth;
  start_event(cursor, listed != nullptr ? *listed->site : *unknown_site_, thread);
  if (listed != nullptr && (event_.site->flags & kNamedByEvent) != 0)
    event_.name = names_.with_text(event_.name, listed->name);
  if (event_.site->has_id) event_.name = links_.resolve(event_.type, event_.name, event_.recording, Id());
  event_.restored = true;
  return open_scope(*thread);
}

TACHO_ALWAYS_INLINE void EventMaker::start_event(const Cursor& cursor, const Site& site, const Thread* thread) {
  event_.type = site.type;
  event_.time = std::max(event_.time, cursor.time);
  event_.thread = thread;
  event_.recording = thread != nullptr ? thread->recording : &trace_.recordings()[cursor.recording];
  event_.site = &site;
  event_.name = site.name;
  event_.name_cut = event_.restored = false;
  event_.id.reset();
  event_.args = {};
}

TACHO_ALWAYS_INLINE void EventMaker::read_payload(const Cursor& cursor, const Site& site) {
  const DecodedChunk::Meaning& meaning = cursor.meaning();
  event_.restored = (cursor.segment->flags & kCarriedSegment) != 0;
  event_.name = meaning.name;
  event_.name_cut = meaning.name_cut;
  if (site.fields.empty() || (!scope_arguments_ && site.type == EventType::begin && !site.has_id)) return;
  const Node& node = cursor.position.node();
  const bool has_short_id = site.has_id && storage_of(site.fields.front().type) == FieldStorage::integer;
  if (!has_short_id || site.fields.size() > 1) {
    cursor.chunk->read_arguments(node, arguments_, false, has_short_id);
    event_.args = arguments_;
  }
  if (!has_short_id && arguments_.empty()) return;
  if (site.type == EventType::span) event_.name = names_.on_track(event_.name, arguments_.front().bytes);
  if (!site.has_id) return;
  const Id id = has_short_id ? Id{cursor.chunk->values[node.values]} : Id::of(arguments_.front());
  event_.id = id;
  if (!has_short_id) event_.args = event_.args.subspan(1);
  if (!links_.keeps(event_.name)) event_.name = links_.resolve(site.type, event_.name, event_.recording, id);
}

TACHO_ALWAYS_INLINE bool EventMaker::open_scope(LiveThread& thread) {
  event_.slot = scope_slots_.take();
  if (event_.slot >= kMaxOpenScopes) queue_.give_up("4,000,000 open scopes");
  thread.open.push_back({event_.site, event_.name, event_.slot, event_.time});
  return true;
}

TACHO_ALWAYS_INLINE bool EventMaker::close_scope(const Cursor& cursor, LiveThread& thread, EventType type) {
  const OpenScope& scope = thread.open.back();
  start_event(cursor, *scope.site, &thread);
  event_.type = type;
  event_.name = scope.name;
  event_.begin = scope.begin;
  scope_slots_.give_back(event_.slot = scope.slot);
  // Outside a missing piece of the file, it is the program that skipped the end.
  if (type == EventType::end_lost && cursor.phase != Cursor::Phase::restoring) ++unpaired_.unended[scope.name];
  thread.open.pop_back();
  return true;
}

TACHO_ALWAYS_INLINE bool EventMaker::deliver(Cursor& cursor) {
  const Site* site = cursor.meaning().site;
  LiveThread* thread = cursor.stream != nullptr ? cursor.stream->thread : nullptr;
  bool made = false;
  if (site == nullptr) {
    if (thread != nullptr && thread->differs_from_stream()) return deliver_end_near_fiber(cursor, *thread);
    if (thread != nullptr && !thread->open.empty()) made = close_scope(cursor, *thread, EventType::end);
  } else if (site->type == EventType::begin && thread != nullptr) {
    start_event(cursor, *site, thread);
    read_payload(cursor, *site);
    made = open_scope(*thread);
  } else {
    return deliver_other(cursor, *site);
  }
  cursor.advance();
  return made;
}

bool EventMaker::deliver_end_near_fiber(Cursor& cursor, LiveThread& thread) {
  bool made = false;
  if (thread.next_end_is_silent()) {
    --thread.silent_ends;
  } else if (thread.fiber && thread.open.size() <= thread.fiber->base + thread.carried) {
    return forget_fiber(cursor, thread);
  } else if (!thread.open.empty()) {
    made = close_scope(cursor, thread, EventType::end);
  }
  cursor.advance();
  return made;
}

// The fiber's leave is missing.
bool EventMaker::forget_fiber(const Cursor& cursor, LiveThread& thread) {
  const bool in_fiber = thread.fiber.has_value();
  start_event(cursor, *leave_site_, &thread);
  fibers_.forget(thread, event_);
  return in_fiber;
}

// One `fiber_end` may close several scopes, a step each: first those whose ends were skipped, and then its own.
bool EventMaker::end_brought(Cursor& cursor) {
  LiveThread* thread = cursor.stream->thread;
  bool made = false;
  if (thread != nullptr && thread->brought.size() > cursor.kept_brought && Fibers::end_brought_scope(*thread)) {
    const bool skipped = thread->brought.size() > cursor.kept_brought;
    made = close_scope(cursor, *thread, skipped ? EventType::end_lost : EventType::end);
  }
  if (thread == nullptr || thread->brought.size() <= cursor.kept_brought) {
    cursor.phase = Cursor::Phase::events;
    cursor.advance();
  }
  return made;
}

bool EventMaker::follow_fiber(const Cursor& cursor, LiveThread& thread) {
  if (!event_.id) return false;
  const EventPosition position{cursor.segment->stream, cursor.position.index()};
  event_.type == EventType::fiber_enter ? fibers_.enter(thread, event_, position) : fibers_.leave(thread, event_);
  return true;
}

// If so, the thread lives on after its stream's end, until that report.
bool EventMaker::kernel_reports_exit(const Cursor& cursor, const LiveThread& thread) {
  return event_.time <= progress_of(cursor).switches_known_until &&
         (thread.has_switched || !trace_.recordings()[cursor.recording].late_switches);
}

bool EventMaker::deliver_other(Cursor& cursor, const Site& site) {
  if ((site.flags & kAboutThread) != 0) return deliver_about_thread(cursor, site);
  StreamQueue* stream = cursor.stream;
  if (stream != nullptr && stream->thread == nullptr && site.type != EventType::thread_exit) {
    cursor.phase = Cursor::Phase::binding;
    return false;
  }

  LiveThread* thread = stream != nullptr ? stream->thread : nullptr;
  if (site.type == EventType::fiber_enter && thread != nullptr && thread->fiber) return forget_fiber(cursor, *thread);
  start_event(cursor, site, thread);
  read_payload(cursor, site);
  RecordingProgress& progress = progress_of(cursor);
  bool made = thread != nullptr;
  if (site.type == EventType::lost || site.type == EventType::resumed) ++breaks_;
  switch (site.type) {
    case EventType::args:
    case EventType::reading:
      made = made && Fibers::has_innermost(*thread);
      // Work for an async span keeps the span's name.
      if (made && site.form == EventForm::rename && !thread->open.back().site->has_id)
        thread->open.back().name = names_.with_text(thread->open.back().name, names_.text(event_.name));
      if (made) std::tie(event_.name, event_.slot) = std::pair(thread->open.back().name, thread->open.back().slot);
      break;
    case EventType::fiber_enter:
    case EventType::fiber_leave:
      made = made && follow_fiber(cursor, *thread);
      break;
    case EventType::fiber_end:
      if (const auto ended = made ? Fibers::find_ended(*thread, event_) : std::nullopt) {
        cursor.kept_brought = *ended;
        cursor.phase = Cursor::Phase::ending_brought;
        return end_brought(cursor);
      }
      made = false;
      break;
    case EventType::skipped_end:
      made = made && Fibers::silence_next_end(*thread) && close_scope(cursor, *thread, EventType::end_lost);
      if (made) last_to_skip_ = thread->serial;
      break;
    case EventType::unmatched_end:
      unmatched_end_ |= scope_slots_.in_use() > 0 || open_at_exit_;
      unpaired_.has_strayed |= made && last_to_skip_.value_or(thread->serial) != thread->serial;
      made = false;
      break;
    case EventType::resumed:
      if (event_.bits(Field::pauses) > progress.pauses) {
        progress.pauses = event_.bits(Field::pauses);
        ++progress.interruptions;
      }
      break;
    case EventType::lost:
      if (thread != nullptr) ++progress.interruptions;
      progress.lost += event_.bits(Field::count);
      made = true;
      break;
    case EventType::switches_known:
      progress.switches_known_until = event_.amount(Field::until);
      made = true;
      break;
    case EventType::thread_exit:
      made = made && !kernel_reports_exit(cursor, *thread) && end_thread(cursor, *thread);
      if (thread != nullptr) thread->stream = nullptr;
      if (stream != nullptr) static_cast<LiveStream&>(*stream) = {};
      break;
    case EventType::instant:
    case EventType::counter:
    case EventType::kernel:
    case EventType::sample:
    case EventType::stack:
    case EventType::samples_throttled:
    case EventType::stall_end:
    case EventType::other:
      made = true;
      break;
    default:
      break;
  }
  cursor.advance();
  return made;
}

bool EventMaker::deliver_about_thread(Cursor& cursor, const Site& site) {
  start_event(cursor, site, nullptr);
  read_payload(cursor, site);
  if (event_.args.empty() || site.type == EventType::begin) {
    cursor.place->file->damage.add_malformed(cursor.place->offset, false);
    cursor.position.skip_to_end();
    return false;
  }
  const auto tid = static_cast<std::uint32_t>(event_.args.front().bits);
  event_.args = event_.args.subspan(1);

  bool made = true;
  LiveThread* earlier = threads_.find(cursor.recording, tid);
  if (site.type == EventType::thread_start && earlier != nullptr) {
    // The exit of the tid's last owner was missed. The new thread is then born at its next event.
    end_thread(cursor, *earlier);
  } else if (site.type == EventType::thread_exit) {
    made = earlier != nullptr && end_thread(cursor, *earlier);
  } else {
    LiveThread& thread = thread_for(cursor, tid);
    event_.thread = &thread;
    thread.has_switched |= site.type == EventType::switch_in || site.type == EventType::switch_out;
    if (site.type == EventType::thread_name) {
      made = !thread.named_by_program && rename(cursor, thread, names_.text(event_.name));
    }
  }
  cursor.advance();
  return made;
}

bool EventMaker::deliver_final(Cursor& cursor) {
  const Recording& recording = trace_.recordings()[cursor.recording];
  if (std::exchange(cursor.phase, Cursor::Phase::events) == Cursor::Phase::crash && recording.crash) {
    start_event(cursor, *crash_site_, &thread_for(cursor, recording.crash->tid));
    return true;
  }
  const std::uint64_t counted = progress_of(cursor).lost;
  if (recording.lost <= counted) return false;
  start_event(cursor, *lost_site_, nullptr);
  arguments_ = {Argument{.key = "count", .bits = recording.lost - counted, .field = Field::count}};
  event_.args = arguments_;
  return true;
}

bool EventMaker::rename(const Cursor& cursor, LiveThread& thread, std::string_view name) {
  if (thread.name == name) return false;
  thread.name = name;
  start_event(cursor, *name_site_, &thread);
  event_.name = names_.with_text(kEmptyName, name);
  return true;
}

bool EventMaker::end_thread(const Cursor& cursor, LiveThread& thread) {
  open_at_exit_ |= !thread.open.empty();
  for (const OpenScope& scope : thread.open) {
    ++unpaired_.unended[scope.name];
    scope_slots_.give_back(scope.slot);
  }
  start_event(cursor, *exit_site_, &thread);
  threads_.end(thread);
  return true;
}

void EventMaker::finish() {
  if (std::exchange(finished_, true)) return;
  unpaired_.has_strayed |= unmatched_end_ && (open_at_exit_ || scope_slots_.in_use() > 0);
  threads_.each([&](const Thread& thread) {
    const Recording& recording = *thread.recording;
    // A thread that was interrupted may well have open scopes, and one that crashed may have overflowed its stack.
    if (recording.crash && recording.crash->tid == thread.tid) return;
    const bool exited = recording.ending == EndingKind::exit;
    const std::uint64_t fewest = !exited ? kPileOfScopes : thread.tid == recording.os_pid ? 1 : 2;
    std::map<NameId, std::uint64_t> open;
    for (const OpenScope& scope : thread.open) ++open[scope.name];
    for (const auto& [name, count] : open) {
      if (count >= fewest) unpaired_.unended[name] += count;
    }
  });
  std::erase_if(unpaired_.unended, [&](const auto& entry) { return names_.text(entry.first).starts_with("tacho:"); });
  if (reads_to_end_) trace_.found(unpaired_);
  fibers_.forget_parked();
}

}  // namespace tacho
