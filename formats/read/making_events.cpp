// Turns a cursor's steps into events, and keeps each thread's scopes nested whatever is missing.
#include <algorithm>

#include "formats/read/merge.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::size_t kMaxOpenScopes = 4'000'000;
constexpr std::size_t kMaxLiveThreads = 1'000'000;

}  // namespace

Id Id::of(const Argument& argument) {
  if (storage_of(argument.type) != FieldStorage::bytes) return {argument.bits};
  ByteReader bytes(as_bytes(argument.bytes));
  return {bytes.fixed<std::uint64_t>(), bytes.fixed<std::uint64_t>()};
}

std::span<const ScopeStep> TraceReader::Merge::next_scopes() {
  Cursor* cursor = current_.get();
  if (cursor == nullptr || !cursor->gives_own_event() || cursor->stream->thread != event_.thread || given_up_)
    return {};
  if ((cursor->segment->flags & kCarriedSegment) != 0) return {};  // a step cannot say that it is restored
  std::vector<OpenScope>& open = cursor->stream->thread->open;
  open_scopes_ -= open.size();
  const std::size_t taken = cursor->decoder->take_scopes(steps_, barrier_, open, cursor->stream->thread->floor,
                                                         vocabulary.names(), cursor->has_event);
  cursor->time = cursor->decoder->time();
  if ((open_scopes_ += open.size()) > kMaxOpenScopes) give_up("4,000,000 open scopes");
  return std::span(steps_).first(taken);
}

bool TraceReader::Merge::step(Cursor& cursor) {
  switch (cursor.phase) {
    case Cursor::Phase::waiting:
      activate(cursor);
      return false;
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

LiveThread& TraceReader::Merge::thread_for(const Cursor& cursor, std::uint32_t tid) {
  if (LiveThread* thread = threads_.find(cursor.recording, tid)) return *thread;
  if (threads_.alive() >= kMaxLiveThreads || streams_.size() > 2 * kMaxLiveThreads) give_up("1,000,000 live threads");
  return threads_.add(index.recordings()[cursor.recording], cursor.recording, tid);
}

bool TraceReader::Merge::bind(Cursor& cursor) {
  const Segment& segment = *cursor.segment;
  Stream& stream = *cursor.stream;
  if (stream.thread != nullptr && stream.thread->is_displaced() &&
      (cursor.resumption != nullptr || stream.thread->stored_depth() != segment.depth)) {
    return forget_fiber(cursor, *stream.thread);
  }
  if (stream.thread != nullptr && cursor.resumption != nullptr) {
    ++tallies_[cursor.recording].interruptions;
    ++stream.thread->holes;
    ++breaks;
    fibers_.forget_parked();
  }
  if (stream.thread == nullptr) {
    // The kernel has ended the thread, and its stream only follows suit.
    const Site* first = cursor.has_event ? cursor.decoder->site() : exit_site_;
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
  for (std::size_t depth = 0; cursor.resumption != nullptr && depth < std::min(cursor.kept_depth, segment.open.size());
       ++depth) {
    if (segment.open[depth].index >= cursor.resumption->missing_from) cursor.kept_depth = depth;
  }

  // The kernel's word on a name may be newer than the segment's, so only a change in the segments' counts.
  const bool os_name_changed = std::exchange(stream.os_name, std::string(segment.os_name)) != segment.os_name;
  const bool name_withdrawn = std::exchange(thread.named_by_program, !segment.given_name.empty());
  if (thread.named_by_program) return rename(cursor, thread, segment.given_name);
  return (os_name_changed || name_withdrawn) && rename(cursor, thread, segment.os_name);
}

bool TraceReader::Merge::restore(Cursor& cursor) {
  const Segment& segment = *cursor.segment;
  LiveThread* thread = cursor.stream->thread;
  const bool settled = thread == nullptr || thread->is_displaced();  // as bind() has checked
  if (!settled && thread->open.size() > cursor.kept_depth) return close_scope(cursor, *thread, EventType::end_lost);
  if (settled || cursor.kept_depth == segment.depth) {
    cursor.phase = Cursor::Phase::events;
    cursor.time = cursor.decoder->time();
    return false;
  }

  const ListedScope* listed = cursor.kept_depth < segment.open.size() ? &segment.open[cursor.kept_depth] : nullptr;
  const Nanos begin = listed != nullptr
                          ? std::min(listed->begin, cursor.has_event ? cursor.decoder->time() : segment.start)
                          : segment.start;
  if (begin > cursor.time) {
    cursor.time = begin;
    return false;
  }
  ++cursor.kept_depth;
  start_event(cursor, listed != nullptr ? *listed->site : *unknown_site_, thread);
  if (listed != nullptr && (listed->site->flags & kNamedByEvent) != 0)
    event_.name = vocabulary.names().with_text(event_.name, listed->name);
  if (event_.site->has_id) event_.name = links_.resolve(event_.type, event_.name, event_.recording, std::nullopt);
  event_.restored = true;
  return open_scope(*thread);
}

inline void TraceReader::Merge::start_event(const Cursor& cursor, const Site& site, const Thread* thread) {
  event_.type = site.type;
  event_.time = std::max(event_.time, cursor.time);
  event_.thread = thread;
  event_.recording = thread != nullptr ? thread->recording : &index.recordings()[cursor.recording];
  event_.site = &site;
  event_.name = site.name;
  event_.name_cut = event_.restored = false;
  event_.id.reset();
  event_.args = {};
}

inline void TraceReader::Merge::read_payload(Cursor& cursor, const Site& site) {
  event_.restored = (cursor.segment->flags & kCarriedSegment) != 0;
  if ((site.flags & kNamedByEvent) != 0) {
    const Argument name = cursor.decoder->read_name();
    event_.name = vocabulary.names().with_text(site.name, name.bytes);
    event_.name_cut = name.cut;
  }
  if (site.fields.empty()) return;
  cursor.decoder->read_fields(arguments_);
  event_.args = arguments_;
  if (event_chunk_ != cursor.chunk) event_chunk_ = cursor.chunk;
  if (arguments_.empty()) return;
  if (site.type == EventType::span) event_.name = vocabulary.names().on_track(event_.name, arguments_.front().bytes);
  if (!site.has_id) return;
  event_.id = Id::of(arguments_.front());
  event_.args = event_.args.subspan(1);
  event_.name = links_.resolve(site.type, event_.name, event_.recording, event_.id);
}

inline bool TraceReader::Merge::open_scope(LiveThread& thread) {
  if (++open_scopes_ > kMaxOpenScopes) give_up("4,000,000 open scopes");
  thread.open.push_back({event_.site, event_.name, event_.time});
  if (event_.site->has_id) thread.work_depths.push_back(thread.floor = thread.open.size());
  return true;
}

inline bool TraceReader::Merge::close_scope(const Cursor& cursor, LiveThread& thread, EventType type) {
  const OpenScope& scope = thread.open.back();
  start_event(cursor, *scope.site, &thread);
  event_.type = type;
  event_.name = scope.name;
  event_.begin = scope.begin;
  // Outside a missing piece of the file, it is the program that skipped the end.
  if (type == EventType::end_lost && cursor.phase != Cursor::Phase::restoring) ++unended_[scope.name];
  thread.open.pop_back();
  --open_scopes_;
  if (thread.open.size() < thread.floor) thread.find_floor();
  return true;
}

inline bool TraceReader::Merge::deliver(Cursor& cursor) {
  const Site* site = cursor.decoder->site();
  LiveThread* thread = cursor.stream != nullptr ? cursor.stream->thread : nullptr;
  bool made = false;
  if (site == nullptr) {
    if (thread != nullptr && thread->open.size() <= thread->floor) return deliver_unusual_end(cursor, *thread);
    if (thread != nullptr) made = close_scope(cursor, *thread, EventType::end);
  } else if (site->type == EventType::begin && thread != nullptr) {
    start_event(cursor, *site, thread);
    read_payload(cursor, *site);
    made = open_scope(*thread);
  } else {
    return deliver_other(cursor, *site);
  }
  fetch(cursor);
  return made;
}

bool TraceReader::Merge::deliver_unusual_end(Cursor& cursor, LiveThread& thread) {
  bool made = false;
  if (thread.next_end_is_silent()) {
    --thread.silent_ends;
    thread.find_floor();
  } else if (thread.fiber && thread.open.size() <= thread.fiber->base + thread.carried) {
    return forget_fiber(cursor, thread);
  } else if (!thread.open.empty()) {
    made = close_scope(cursor, thread, EventType::end);
  }
  fetch(cursor);
  return made;
}

// The fiber's leave is missing.
bool TraceReader::Merge::forget_fiber(const Cursor& cursor, LiveThread& thread) {
  const bool in_fiber = thread.fiber.has_value();
  start_event(cursor, *leave_site_, &thread);
  fibers_.forget(thread, event_);
  return in_fiber;
}

// One `fiber_end` may close several scopes, a step each: first those whose ends were skipped, and then its own.
bool TraceReader::Merge::end_brought(Cursor& cursor) {
  LiveThread* thread = cursor.stream->thread;
  bool made = false;
  if (thread != nullptr && thread->brought.size() > cursor.kept_brought && Fibers::end_brought_scope(*thread)) {
    const bool skipped = thread->brought.size() > cursor.kept_brought;
    made = close_scope(cursor, *thread, skipped ? EventType::end_lost : EventType::end);
  }
  if (thread == nullptr || thread->brought.size() <= cursor.kept_brought) {
    cursor.phase = Cursor::Phase::events;
    fetch(cursor);
  }
  return made;
}

bool TraceReader::Merge::follow_fiber(LiveThread& thread) {
  if (!event_.id) return false;
  event_.type == EventType::fiber_enter ? fibers_.enter(thread, event_) : fibers_.leave(thread, event_);
  return true;
}

bool TraceReader::Merge::deliver_other(Cursor& cursor, const Site& site) {
  if ((site.flags & kAboutThread) != 0) return deliver_about_thread(cursor, site);
  Stream* stream = cursor.stream;
  if (stream != nullptr && stream->thread == nullptr && site.type != EventType::thread_exit) {
    cursor.phase = Cursor::Phase::binding;
    return false;
  }

  LiveThread* thread = stream != nullptr ? stream->thread : nullptr;
  if (site.type == EventType::fiber_enter && thread != nullptr && thread->fiber) return forget_fiber(cursor, *thread);
  start_event(cursor, site, thread);
  read_payload(cursor, site);
  Tally& tally = tallies_[cursor.recording];
  bool made = thread != nullptr;
  if (site.type == EventType::lost || site.type == EventType::resumed) ++breaks;
  switch (site.type) {
    case EventType::args:
    case EventType::reading:
      made = made && Fibers::has_innermost(*thread);
      if (made) event_.name = thread->open.back().name;
      break;
    case EventType::fiber_enter:
    case EventType::fiber_leave:
      made = made && follow_fiber(*thread);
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
      unmatched_end_ |= open_scopes_ > 0 || open_at_exit_;
      ended_elsewhere_ |= made && last_to_skip_.value_or(thread->serial) != thread->serial;
      made = false;
      break;
    case EventType::resumed:
      if (const Argument* pauses = event_.find("pauses"); pauses != nullptr && pauses->bits > tally.pauses) {
        tally.pauses = pauses->bits;
        ++tally.interruptions;
      }
      break;
    case EventType::lost:
      if (thread != nullptr) ++tally.interruptions;
      if (const Argument* lost = event_.find("count")) tally.lost += lost->bits;
      made = true;
      break;
    case EventType::switches_known:
      if (const Argument* until = event_.find("until")) tally.switches_known_until = until->as_signed();
      made = true;
      break;
    case EventType::thread_exit:
      made = made && event_.time > tally.switches_known_until && end_thread(cursor, *thread);
      if (thread != nullptr) thread->stream = nullptr;
      if (stream != nullptr) static_cast<LiveStream&>(*stream) = {};
      break;
    case EventType::instant:
    case EventType::counter:
    case EventType::kernel:
    case EventType::sample:
    case EventType::stack:
    case EventType::stall_end:
    case EventType::other:
      made = true;
      break;
    default:
      break;
  }
  fetch(cursor);
  return made;
}

bool TraceReader::Merge::deliver_about_thread(Cursor& cursor, const Site& site) {
  start_event(cursor, site, nullptr);
  read_payload(cursor, site);
  if (event_.args.empty() || site.type == EventType::begin) {
    cursor.has_event = cursor.decoder->fail();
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
    if (site.type == EventType::thread_name) {
      made = !thread.named_by_program && rename(cursor, thread, vocabulary.name(event_.name));
    }
  }
  fetch(cursor);
  return made;
}

bool TraceReader::Merge::deliver_final(Cursor& cursor) {
  const std::unique_ptr<Cursor> done = std::move(current_);
  const Recording& recording = index.recordings()[cursor.recording];
  if (cursor.phase == Cursor::Phase::crash && recording.crash) {
    start_event(cursor, *crash_site_, &thread_for(cursor, recording.crash->tid));
    return true;
  }
  const std::uint64_t counted = tallies_[cursor.recording].lost;
  if (recording.lost <= counted) return false;
  start_event(cursor, *lost_site_, nullptr);
  arguments_ = {Argument{.key = "count", .bits = recording.lost - counted, .bytes = {}}};
  event_.args = arguments_;
  return true;
}

bool TraceReader::Merge::rename(const Cursor& cursor, LiveThread& thread, std::string_view name) {
  if (thread.name == name) return false;
  thread.name = name;
  start_event(cursor, *name_site_, &thread);
  event_.name = vocabulary.names().with_text(kEmptyName, name);
  return true;
}

bool TraceReader::Merge::end_thread(const Cursor& cursor, LiveThread& thread) {
  open_scopes_ -= thread.open.size();
  open_at_exit_ |= !thread.open.empty();
  for (const OpenScope& scope : thread.open) ++unended_[scope.name];
  start_event(cursor, *exit_site_, &thread);
  threads_.end(thread);
  return ended_threads_ = true;
}

// They are here, where the usual step can be inlined into them.
const Event* TraceReader::next() { return merge_->next(); }
std::span<const ScopeStep> TraceReader::next_scopes() { return merge_->next_scopes(); }

}  // namespace tacho
