#include "sdk/record/slow_path.hpp"

#include <algorithm>

#include "collectors/common/tasks.hpp"
#include "platform/large_stack.hpp"
#include "sdk/process/lifecycle.hpp"
#include "sdk/process/memory_owner.hpp"
#include "sdk/session/description.hpp"
#include "sdk/write/live_recording.hpp"

namespace tacho {
namespace {

// Kept at the end of each block: for the end of a scope that has just begun, a fiber's leave, and the records that end
// a stream.
constexpr std::size_t kSlackWords = 20;
// Room for what make_room() writes itself: Tacho's own scopes, a base, a reading, the end of a pause and a count of
// lost events.
constexpr std::size_t kPreambleWords = 16 + UsageRecord::kMostWords;

// How long a thread waits for a block while the output accepts nothing, and how long it waits at most.
constexpr Nanos kStallLimit = 2 * kSecond;
constexpr Nanos kLongestWait = 10 * kSecond;

// Indexed by tacho_kind.
constexpr std::array<std::string_view, TACHO_DETAIL_KIND_QUEUE_CLOCK + 1> kTypeNames = {
    "begin",         "args",         "instant",       "counter",    "frame",     "span",     "async_begin",
    "async_end",     "fiber_enter",  "async_scope",   "flow_begin", "flow_step", "flow_end", "lock_wait",
    "lock_acquired", "lock_gave_up", "lock_released", "alloc",      "free",      "free_all", "frame_end",
    "rename",        "queue_submit", "queue_drop",    "queue_clock"};

}  // namespace

std::string_view text_or_empty(const char* text, std::size_t size) {
  if (text == nullptr) return {};
  return {text, size == TACHO_UNTIL_NUL ? strnlen(text, kMaxText) : std::min(size, kMaxText)};
}

SlowPath::SlowPath(Start start) {
  if (nested()) return;
  await_death();
  thread_ = lane_->thread;
  if (thread_ != nullptr && thread_->counted != nullptr && thread_->counted->begin_own_work())
    uncounted_ = thread_->counted;
  if (thread_ == nullptr || thread_->epoch != current_epoch()) {
    if (is_child_of_vfork()) return;
    const ActiveSession current = find_recording(start == Start::if_due);
    if (current.session != nullptr && thread_ == nullptr && (thread_ = create_thread_state()) != nullptr) {
      thread_->continues = lane_ == &ended_lane;
      call_at_thread_exit();
    }
    if (thread_ != nullptr && thread_->session != current.session) {
      thread_->join(current.session);
      thread_->name_is_pending = true;
    } else if (current.session != nullptr) {
      current.session->release();
    }
    if (thread_ == nullptr) return;
    thread_->epoch = current.epoch;
    thread_->paused = current.paused;
  }
  session_ = thread_->session;
  if (visit_.emplace(session_)) session_->crash.clear_if_handler_was_left(blocked_);
}

SlowPath::~SlowPath() {
  visit_.reset();
  if (uncounted_ != nullptr) uncounted_->end_own_work();
  if (thread_ != nullptr) lane_ = thread_->lane;
  if (!nested()) await_death();
}

bool SlowPath::admit(tacho_detail_site& site) const {
  // Without a writer thread, nothing else would notice another process's request to pause or resume.
  if (!session_->writer.has_thread()) apply_pause_request(*session_);
  const bool records = !thread_->paused && session_->settings.records_category(text_or_empty(site.category));
  // Entering a fiber, and adding arguments that have no category, are recorded whatever categories are selected.
  const bool follows_scope =
      !thread_->paused && (site.kind == TACHO_KIND_FIBER_ENTER ||
                           (effect_of(site) == Effect::adds_to_scope && text_or_empty(site.category).empty()));
  std::atomic_ref(site.admitted)
      .store(records || follows_scope ? thread_->epoch : ~thread_->epoch, std::memory_order_relaxed);
  return records || follows_scope;
}

bool SlowPath::register_site(tacho_detail_site& site, const tacho_detail_event& event) const {
  if ((std::atomic_ref(site.key).load() & ~kNoFastPath) >> 32 == thread_->epoch) return true;
  const bool named = (event.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0;
  if (named || event.name.data != nullptr || (site.flags & TACHO_DETAIL_SIGNATURE) == 0)
    return register_in_function(site, event, text_or_empty(std::atomic_ref(site.function).load()));
  bool registered = false;
  session_->function_names.with_name_of(
      site, [&](std::string_view function) { registered = register_in_function(site, event, function); });
  return registered;
}

bool SlowPath::register_in_function(tacho_detail_site& site, const tacho_detail_event& event,
                                    std::string_view function) const {
  const bool named = (event.dynamic & TACHO_DETAIL_DYNAMIC_NAME) != 0;
  std::array<FieldDescription, TACHO_MAX_ARGS> fields{{{"", FieldType::pairs}}};
  const bool pairs = (event.dynamic & TACHO_DETAIL_DYNAMIC_KEYS) != 0;
  const std::size_t count = pairs ? 1 : std::min<std::size_t>(event.count, fields.size());
  for (std::size_t i = 0; i < count && !pairs; ++i)
    fields[i] = {text_or_empty(event.args[i].key), static_cast<FieldType>(event.args[i].type)};

  const std::string_view name =
      event.name.data == nullptr ? function : text_or_empty(named ? nullptr : event.name.data, event.name.size);
  const SiteId id = session_->sites.add(
      {.flags = (effect_of(site) == Effect::opens ? kOpensScope : 0U) | (named ? kNamedByEvent : 0U),
       .type = kTypeNames[site.kind % kTypeNames.size()],
       .name = named ? "" : name,
       .fields = std::span(fields).first(count),
       .category = text_or_empty(site.category),
       .unit = text_or_empty(event.unit),
       .file = text_or_empty(site.file),
       .function = function,
       .line = site.line});
  // A run-time name is matched with each event, so such a site is always marked.
  const bool counted = effect_of(site) == Effect::opens && session_->counting.is_on() &&
                       (named || session_->settings.counts_scope(name, text_or_empty(site.category)));
  const bool watched = is_span(site) && session_->triggers.has_rules() && (named || session_->triggers.watches(name));
  if (id != 0)
    std::atomic_ref(site.key).store((counted || watched ? kNoFastPath : 0) | std::uint64_t{thread_->epoch} << 32 | id);
  return id != 0;
}

void SlowPath::prepare_counting() const {
  if (!session_->counting.is_on() || !thread_->must_prepare_counting()) return;
  thread_->tried_counting = true;
  on_large_stack([this] {
    if (session_->counting.prepare(thread_->counted)) publish_description(*session_);
  });
}

void SlowPath::open_lane() const {
  Lane& lane = *thread_->lane;
  lane.block = session_->buffer().block(thread_->stream.block());
  lane.limit = static_cast<std::uint32_t>(std::min<std::size_t>(Block::capacity(lane.block->units), 2 * kMaxDepth) -
                                          kSlackWords);
  lane.gate = ~thread_->epoch;
  lane.fast_gate = lane.uses_counter() ? lane.gate : 0;
}

TimeReading SlowPath::read_time() const { return session_->timeline.read(thread_->lane->last_agreement()); }

void SlowPath::rebase(const TimeReading& reading) const {
  Lane& lane = *thread_->lane;
  lane.block->last_event.store(reading.time, std::memory_order_relaxed);
  lane.rebase(reading, next_reading(thread_->meter, *session_));
  lane.fast_gate = lane.uses_counter() ? lane.gate : 0;
}

bool SlowPath::take_block(std::size_t words, Pool::Need need) {
  ThreadState& thread = *thread_;
  const Unit old = thread.stream.block();
  if (old == 0) {
    thread.pauses = session_->pauses;
    const std::uint32_t flags = thread.continues ? kContinuesThread : 0U;
    if (!thread.stream.open(session_->streams, thread.tid, flags, own_name(), words, need)) return false;
  } else if (!thread.stream.next_block(session_->streams, words, need)) {
    return false;
  } else if (thread.lane->busy) {
    thread.change_lane(old);
  } else {
    session_->pool.release_block(old);
  }
  open_lane();
  return true;
}

void SlowPath::note_pool_is_full(std::uint32_t progress) const {
  thread_->pool_full_at = progress;
  thread_->pool_full_until = monotonic_now() + 10 * kMillisecond;
}

bool SlowPath::await_block(std::size_t words) {
  Session& session = *session_;
  const bool drops = session.settings.overflow == Settings::Overflow::drop ||
                     (session.settings.overflow == Settings::Overflow::by_priority && has_real_time_priority());
  std::optional<Compressor::AssistSlot> assist_slot;
  if (!drops) assist_slot.emplace(session.compressor, thread_->stream.slot());
  Timeout output_timeout(kStallLimit);
  Timeout overall_timeout(kLongestWait);
  for (std::uint32_t seen = session.progress.read(); !session.closed;) {
    const bool nothing_to_free = !session.compressor.has_sealed_blocks();
    if (take_block(words, Pool::Need::ordinary)) return true;
    if (nothing_to_free && !session.compressor.has_sealed_blocks()) {
      // Unsealed blocks fill the pool. Taking a block from the reserve seals this thread's, which can then be freed.
      if (thread_->stream.is_open() && take_block(words, Pool::Need::urgent)) return true;
      if (session.progress.read() == seen) break;
    }

    session.writer.hurry();
    if (drops && session.writer.has_thread()) break;
    if (!session.writer.has_thread()) do_writer_work(session);
    if (assist_slot && session.compressor.has_sealed_blocks() && session.compressor.history_has_room()) {
      on_large_stack([&] {
        if (assist_slot->compress_sealed()) session.writer.hurry();
      });
    }
    if (session.progress.read() == seen) {
      if (drops || LiveRecording::of(session).output().failing() || session.stalled_at == seen + std::uint64_t{1})
        break;
      session.progress.wait(seen, session.writer.has_thread() ? 10 * kMillisecond : kMillisecond);
    }

    if (std::exchange(seen, session.progress.read()) != seen || session.compressor.history_has_room()) {
      output_timeout = Timeout(kStallLimit);
    }
    if (output_timeout.expired() || overall_timeout.expired()) {
      session.stalled_at = seen + std::uint64_t{1};
      break;
    }
  }
  note_pool_is_full(session.progress.read());
  return false;
}

bool SlowPath::has_room_for(std::size_t words) const {
  const Block::State state = thread_->block_state();
  return state.used() + words + kTimedWords * state.depth() <= thread_->lane->limit;
}

// Records a scope for the time that Tacho itself took. If there is room, readings of the thread's times at both ends
// keep its waits apart from the program's.
void SlowPath::record_own_scope(SiteId site, Ticks since, const UsageRecord& before, std::size_t words_to_keep) const {
  const bool has_room = has_room_for(2 * UsageRecord::kMostWords + kTimedWords + words_to_keep);
  const UsageRecord after = has_room ? read_usage() : UsageRecord();
  const TimeReading now = read_time();
  thread_->write(std::array{record_head(kRebase), count(since)});
  has_room ? thread_->write(before.words()) : before.put_back(thread_->meter);
  thread_->write(std::array{record_head(site)}, 1);
  if (!after.words().empty()) thread_->write(std::array{record_head(kRebase), count(now.tick)});
  thread_->write(after.words());
  thread_->write(std::array{record_head(kEndAt), count(now.tick)}, -1);
  rebase(now);
}

RecordText SlowPath::given_name() const {
  return {thread_->name_is_pending ? own_given_name().substr(0, session_->buffer().layout().max_event_bytes / 2) : ""};
}

bool SlowPath::make_room(std::size_t words, Effect effect) {
  Session& session = *session_;
  ThreadState& thread = *thread_;
  const RecordText name = given_name();
  const bool names = thread.name_is_pending && (thread.stream.is_open() || !name.text.empty());
  if (thread.stream.is_open() && !thread.lane->busy) open_lane();

  // Each block keeps room for the end of every open scope, so a deep stack needs large ones.
  const std::size_t kept = kTimedWords * thread.block_state().depth();
  const std::size_t needed = words + kPreambleWords + (names ? 1 + name.words() : 0) + kept;
  const std::size_t largest =
      std::min<std::size_t>(session.pool.units() * kUnitBytes / sizeof(Word) / 3, 2 * kMaxDepth);
  if (words * sizeof(Word) > session.buffer().layout().max_event_bytes || needed + kept / 2 + kSlackWords > largest ||
      (effect == Effect::opens && thread.hidden.full())) {
    return false;
  }

  std::optional<Ticks> waited_since;
  UsageRecord before_wait;
  if (thread.lane->busy || !thread.stream.is_open() || thread.block_state().used() + needed > thread.lane->limit) {
    const std::size_t block_words = needed + kept / 2 + kSlackWords;
    if (!take_block(block_words, Pool::Need::ordinary)) {
      before_wait = read_usage();
      waited_since = read_time().tick;
      if (!await_block(block_words)) {
        before_wait.put_back(thread.meter);
        return false;
      }
    }
  }
  if (waited_since) record_own_scope(session.own_sites.assist, *waited_since, before_wait, needed - kept);
  if (session.notify_writer()) {
    const UsageRecord before = read_usage();
    const Ticks since = read_time().tick;
    do_writer_work(session);
    record_own_scope(session.own_sites.write, since, before, needed - kept);
  }

  Lane& lane = *thread.lane;
  const bool resumed = std::exchange(thread.pauses, session.pauses.load()) != thread.pauses;
  const UsageRecord usage = read_usage();
  if (thread.lost != 0 || resumed || !usage.words().empty() || !lane.covers(lane.raw_now())) {
    const TimeReading now = read_time();
    thread.write(std::array{record_head(kRebase), count(now.tick)});
    thread.write(usage.words());
    rebase(now);
  }
  if (thread.lost != 0) thread.write(std::array{record_head(session.own_sites.lost), std::exchange(thread.lost, 0)});
  if (resumed) thread.write(std::array{record_head(session.own_sites.resumed), Word{thread.pauses}});
  if (names) {
    const Block::State state = thread.block_state();
    lane.block->words()[state.used()] = record_head(kThreadName);
    name.write(lane.block->words() + state.used() + 1);
    lane.block->state.store(state.after(1 + name.words(), 0).bits, std::memory_order_release);
  }
  thread.name_is_pending = false;
  thread.pool_full_until = 0;
  return true;
}

bool SlowPath::write_own(SiteId site, std::span<const Word> fields, Room room) {
  ThreadState& thread = *thread_;
  const bool can_use_kept_room = room == Room::kept && thread.stream.is_open() && !thread.lane->busy;
  if (!make_room(kTimedWords + 1 + fields.size(), Effect::none) && !can_use_kept_room) return false;
  const TimeReading now = read_time();
  std::array<Word, kTimedWords + 1 + kMaxOwnFields> words = {record_head(kRebase), count(now.tick), record_head(site)};
  std::ranges::copy(fields, words.begin() + kTimedWords + 1);
  thread.write(std::span(words).first(kTimedWords + 1 + fields.size()));
  rebase(now);
  if (thread.lost != 0) thread.lane->window = 0;
  return true;
}

void SlowPath::leave_oversized_block() {
  const std::size_t kept = kTimedWords * thread_->block_state().depth();
  if (thread_->stream.is_oversized() && take_block(kept + kSlackWords, Pool::Need::urgent)) session_->notify_writer();
}

bool SlowPath::open_lane_for_end() {
  ThreadState& thread = *thread_;
  const std::size_t kept = kTimedWords * thread.block_state().depth();
  if (thread.block_state().depth() == 0) return false;
  if (thread.lane->busy && !take_block(kept + kSlackWords, Pool::Need::urgent)) {
    count_lost(thread, Effect::none);
    return false;
  }
  open_lane();
  return true;
}

void SlowPath::end_scope(std::uint64_t now) {
  if (!open_lane_for_end()) return;
  ThreadState& thread = *thread_;

  // The block keeps room for the end, but not for a reading before it.
  constexpr std::size_t kReadingWords = kTimedWords + UsageRecord::kMostWords;
  const std::size_t block_words = kReadingWords + kTimedWords * thread.block_state().depth() + kSlackWords;
  const bool reads = monotonic_now() >= next_reading(thread.meter, *session_) &&
                     (has_room_for(kReadingWords) || take_block(block_words, Pool::Need::ordinary) ||
                      take_block(block_words, Pool::Need::urgent));
  const UsageRecord usage = reads ? read_usage() : UsageRecord();

  // Backdate the end to `now` to leave out the time spent here, unless the counter has jumped or a usage was read.
  TimeReading reading = read_time();
  if (!usage.words().empty()) {
    thread.write(std::array{record_head(kRebase), count(reading.tick)});
    thread.write(usage.words());
  } else if (reading.clock == thread.lane->base.clock && reading.raw - now < reading.horizon) {
    reading = reading.earlier_by(reading.raw - now);
  }
  thread.write(std::array{record_head(kEndAt), count(reading.tick)}, -1);
  rebase(reading);
  // Closing the window sends the next event to the slow path, to do the writer's work or report a loss or a pause.
  if (session_->notify_writer() || thread.lost != 0 || thread.pauses != session_->pauses) thread.lane->window = 0;
}

void SlowPath::skip_end() {
  if (open_lane_for_end()) thread_->write(std::array{record_head(session_->own_sites.skipped_end)}, -1);
}

void hide(ThreadState& thread, Effect effect, tacho_detail_scope* owner) {
  if (effect == Effect::opens) thread.hidden.push(thread.block_state().depth(), false, owner);
  if (thread.hidden.full()) thread.lane->window = 0;
}

void count_lost(ThreadState& thread, Effect effect, tacho_detail_scope* owner) {
  if (effect == Effect::opens) thread.hidden.push(thread.block_state().depth(), true, owner);
  // An event after the end of the recording does not count as lost.
  if (thread.session->closed) return;
  ++thread.session->header().lost;
  std::atomic_ref(thread.lost).fetch_add(1, std::memory_order_relaxed);
  thread.lane->window = 0;
}

}  // namespace tacho
