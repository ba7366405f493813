// The functions that the macros call. Each tries its lane once, in a few instructions; all else is out of line.
#include "sdk/record.hpp"

#include "platform/clock.hpp"
#include "platform/compiler.hpp"
#include "sdk/payload.hpp"
#include "sdk/scope_ends.hpp"
#include "sdk/span_watch.hpp"

namespace tacho {
namespace {

// Arguments for a scope that a fiber brought along need no open scope in the stream, if a reader will know which it is.
Effect effect_on(const ThreadState& thread, const tacho_detail_site& site) {
  const Effect effect = effect_of(site);
  const bool brought = effect == Effect::adds_to_scope && thread.hidden.floor_at(thread.block_state().depth());
  return brought && thread.fibers.recorded && !thread.fibers.spoiled ? Effect::none : effect;
}

std::uint64_t key_of(tacho_detail_site& site) { return std::atomic_ref(site.key).load(std::memory_order_acquire); }

// The thread's state, if it belongs to the present epoch.
ThreadState* joined_thread() {
  ThreadState* thread = current_lane->thread;
  return thread != nullptr && thread->epoch == current_epoch() && thread->session != nullptr ? thread : nullptr;
}

// What can be refused without the slow path's system calls.
bool refuse_quickly(tacho_detail_site& site, Effect effect, tacho_detail_scope* owner) {
  ThreadState* thread = joined_thread();
  if (thread == nullptr || TACHO_LOAD(site.admitted) != ~thread->epoch) return false;
  if (thread->paused && !thread->session->writer.has_thread() && thread->session->header().pause_wanted == 0)
    return false;
  hide(*thread, effect, owner);
  return true;
}

bool lose_quickly(tacho_detail_site& site, tacho_detail_scope* owner) {
  ThreadState* thread = joined_thread();
  if (thread == nullptr || TACHO_LOAD(site.admitted) != thread->epoch) return false;
  const std::uint32_t depth = thread->block_state().depth();
  if (effect_on(*thread, site) == Effect::adds_to_scope && (depth == 0 || thread->hidden.innermost_at(depth))) {
    const bool lost = thread->hidden.floor_at(depth) ? thread->fibers.spoiled : thread->hidden.innermost_is_lost();
    if (thread->hidden.innermost_at(depth) && lost) give_up(*thread, Effect::none);
    return true;
  }
  if (thread->starved_until == 0 || thread->starved_at != thread->session->progress.read() ||
      monotonic_now() >= thread->starved_until) {
    return false;
  }
  give_up(*thread, effect_of(site), owner);
  return true;
}

bool admit(tacho_detail_site& site, Effect effect, tacho_detail_scope* owner) {
  if (refuse_quickly(site, effect, owner)) return false;
  const SlowPath slow(SlowPath::Start::if_due);
  if (!slow) return false;
  if (slow.admit(site)) return true;
  hide(slow.thread(), effect, owner);
  return false;
}

bool is_counted(tacho_detail_site& site) { return (key_of(site) & kCountedKey) != 0; }

// Whatever is slow about counting a scope comes before its begin: for one with nothing inside, a new block too.
bool is_ready_to_count(const Lane& lane, std::size_t words) {
  const ThreadState& thread = *lane.thread;
  const Block::State state = thread.block_state();
  return !must_prepare_counting(thread) &&
         state.used() + words + thread.session->counting.words() + kTimedWords * (state.depth() + 1) <= lane.limit;
}

bool try_event(tacho_detail_site& site, const Payload& payload, tacho_detail_scope* owner) {
  Lane& lane = *current_lane;
  const std::uint64_t key = key_of(site) & ~kCountedKey;
  if (key >> 32 != current_epoch() || lane.gate != static_cast<std::uint32_t>(~key >> 32) || lane.busy) return false;
  const std::size_t words = 1 + payload.words();
  if (is_counted(site) && !is_ready_to_count(lane, words)) return false;
  const Effect effect = effect_on(*lane.thread, site);
  const bool written =
      append(lane, lane.raw_now(), words, effect, [&](Word* to, std::uint64_t since, std::uint32_t depth) {
        *to = record_head(static_cast<SiteId>(key), since);
        payload.write(to + 1);
        if (effect == Effect::opens) lane.levels->set_owner(lane.levels->mark_base + depth, owner);
        return true;
      });
  return in_stream(lane, written);
}

// False if the event is not to be tried again.
bool prepare(tacho_detail_site& site, const tacho_detail_event& event, const Payload& payload,
             tacho_detail_scope* owner) {
  if (owner != nullptr) close_earlier_use(*owner);
  if (refuse_quickly(site, effect_of(site), owner) || lose_quickly(site, owner)) return false;
  SlowPath slow(SlowPath::Start::if_due);
  if (!slow) return false;
  if (!slow.admit(site)) {
    hide(slow.thread(), effect_of(site), owner);
    return false;
  }
  if (slow.enrol(site, event)) {
    const Counting& counting = slow.thread().session->counting;
    const bool counted = is_counted(site) && counting.is_on();
    if (counted) slow.prepare_counting();
    if (slow.make_room(3 + payload.words() + (counted ? counting.words() : 0), effect_of(site))) return true;
  }
  give_up(slow.thread(), effect_of(site), owner);
  return false;
}

}  // namespace

bool record(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner) {
  if (refuse_quickly(site, effect_of(site), owner)) return false;
  const Payload payload(event);
  while (!try_event(site, payload, owner)) {
    if (!prepare(site, event, payload, owner)) return false;
  }

  const ThreadState* thread = current_lane->thread;
  if (payload.words() * sizeof(Word) > kUnitBytes / 2 && thread != nullptr && thread->stream.is_oversized()) {
    if (SlowPath slow(SlowPath::Start::never); slow) slow.leave_oversized_block();
  }
  if (is_counted(site)) begin_counting(site, event);
  return true;
}

bool try_own(SiteId Session::OwnSites::*site, std::span<const Word> fields) {
  Lane& lane = *current_lane;
  if (!undisturbed(lane.gate) || lane.busy) return false;
  const SiteId id = lane.thread->session->own_sites.*site;
  const bool written = append(lane, lane.raw_now(), 1 + fields.size(), Effect::none,
                              [&](Word* to, std::uint64_t since, std::uint32_t /*depth*/) {
                                *to = record_head(id, since);
                                std::ranges::copy(fields, to + 1);
                                return true;
                              });
  return in_stream(lane, written);
}

bool record_own(SiteId Session::OwnSites::*site, std::span<const Word> fields, SlowPath::Room room) {
  if (try_own(site, fields)) return true;
  SlowPath slow(SlowPath::Start::never);
  return slow && slow.write_own(slow.thread().session->own_sites.*site, fields, room);
}

ThreadState* recording_thread(SlowPath::Start start) {
  if (ThreadState* thread = joined_thread()) return thread;
  const SlowPath slow(start);
  return slow ? &slow.thread() : nullptr;
}

bool would_record(tacho_detail_site& site) {
  return current_epoch() != 0 && (TACHO_LOAD(site.admitted) == current_epoch() || admit(site, Effect::none, nullptr));
}

namespace {

TACHO_NEVER_INLINE void begin_slowly(tacho_detail_site* site, const char* name, std::size_t size,
                                     tacho_detail_scope* owner) noexcept {
  record(*site, {.name = {name, size}, .unit = nullptr, .args = nullptr, .count = 0, .dynamic = 0}, owner);
}

TACHO_COLD void finish_begin(tacho_detail_site* site, const char* name, std::size_t size, tacho_detail_scope* owner,
                             Lane& lane, bool written) noexcept {
  if (!in_stream(lane, written)) begin_slowly(site, name, size, owner);
}

TACHO_COLD void finish_block_end(tacho_detail_scope* owner, Lane& lane, bool written) noexcept {
  if (!in_stream(lane, written)) return end_block_scope(*owner);
  owner->mark = 0;
}

TACHO_COLD void finish_manual_end(std::uintptr_t stack, Lane& lane, bool written) noexcept {
  if (!in_stream(lane, written)) end_manual_scope(stack);
}

TACHO_ALWAYS_INLINE void begin_plain(tacho_detail_site* site, const char* name, std::size_t size,
                                     tacho_detail_scope* owner) {
  Lane& lane = *current_lane;
  const std::uint64_t key = key_of(*site);
  const std::uint32_t epoch = current_epoch();
  if (key >> 32 != epoch || lane.fast_gate != ~epoch || lane.busy) [[unlikely]] {
    return begin_slowly(site, name, size, owner);
  }
  const bool written = append<LateTime::refuse>(lane, read_counter(), 1, Effect::opens,
                                                [&](Word* to, std::uint64_t since, std::uint32_t depth) {
                                                  *to = record_head(static_cast<SiteId>(key), since);
                                                  lane.levels->set_owner(lane.levels->mark_base + depth, owner);
                                                  return true;
                                                });
  if (!written || !undisturbed(lane.fast_gate)) [[unlikely]] {
    finish_begin(site, name, size, owner, lane, written);
  }
}

// Ends the innermost scope if it has this owner.
TACHO_ALWAYS_INLINE bool append_end(Lane& lane, const tacho_detail_scope* owner) {
  return append<LateTime::refuse>(lane, read_counter(), 1, Effect::closes,
                                  [&](Word* to, std::uint64_t since, std::uint32_t depth) {
                                    if (!lane.levels->is_owner(lane.levels->level_at(depth) - 1, owner)) [[unlikely]] {
                                      return false;
                                    }
                                    *to = record_head(kEnd, since);
                                    return true;
                                  });
}

TACHO_ALWAYS_INLINE bool try_words(tacho_detail_site* site, const std::uint64_t* words, std::size_t count,
                                   Effect effect, tacho_detail_scope* owner) {
  Lane& lane = *current_lane;
  const std::uint64_t key = key_of(*site);
  const std::uint32_t epoch = current_epoch();
  if (key >> 32 != epoch || lane.fast_gate != ~epoch || lane.busy) [[unlikely]] {
    return false;
  }
  const bool written = append<LateTime::refuse>(lane, read_counter(), 1 + count, effect,
                                                [&](Word* to, std::uint64_t since, std::uint32_t depth) {
                                                  *to = record_head(static_cast<SiteId>(key), since);
                                                  // Through volatile, or the compiler calls memcpy for two words.
                                                  for (std::size_t i = 0; i < count; ++i)
                                                    static_cast<volatile Word*>(to)[1 + i] = words[i];
                                                  if (effect == Effect::opens)
                                                    lane.levels->set_owner(lane.levels->mark_base + depth, owner);
                                                  return true;
                                                });
  return in_stream(lane, written);
}

void record_and_follow(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner) {
  if (site.kind == TACHO_KIND_FIBER_ENTER) return enter_fiber(site, event);
  if (record(site, event, owner) && TACHO_DETAIL_IS_FOLLOWED(site.kind)) watch_span(site, event);
}

}  // namespace
}  // namespace tacho

using namespace tacho;  // NOLINT(google-build-using-namespace): the C functions cannot be inside it

// Inlined by link-time optimisation, these could keep the address of one thread's lane across a fiber's switch.
TACHO_NEVER_INLINE void tacho_detail_begin(tacho_detail_site* site, const char* name, std::size_t size) noexcept {
  begin_plain(site, name, size, nullptr);
}

TACHO_NEVER_INLINE void tacho_detail_begin_scope(tacho_detail_site* site, const char* name, std::size_t size,
                                                 tacho_detail_scope* scope) noexcept {
  TACHO_ASSUME(scope != nullptr);
  begin_plain(site, name, size, scope);
}

TACHO_NEVER_INLINE void tacho_end() noexcept {
  Lane& lane = *current_lane;
  if (!undisturbed(lane.fast_gate) || lane.busy) [[unlikely]] {
    return end_manual_scope(TACHO_CALLERS_STACK());
  }
  const bool written = append_end(lane, nullptr);
  if (!written || !undisturbed(lane.fast_gate)) [[unlikely]] {
    finish_manual_end(TACHO_CALLERS_STACK(), lane, written);
  }
}

TACHO_NEVER_INLINE void tacho_detail_end_scope(tacho_detail_scope* scope) noexcept {
  Lane& lane = *current_lane;
  if (!undisturbed(lane.fast_gate) || lane.busy) [[unlikely]] {
    return end_block_scope(*scope);
  }
  const bool written = append_end(lane, scope);
  if (!written || !undisturbed(lane.fast_gate)) [[unlikely]] {
    return finish_block_end(scope, lane, written);
  }
  scope->mark = 0;
}

TACHO_NEVER_INLINE bool tacho_detail_try_words(tacho_detail_site* site, const std::uint64_t* words,
                                               std::size_t count) noexcept {
  return try_words(site, words, count, effect_of(*site), nullptr);
}

TACHO_NEVER_INLINE bool tacho_detail_try_scope_words(tacho_detail_site* site, const std::uint64_t* words,
                                                     std::size_t count, tacho_detail_scope* scope) noexcept {
  TACHO_ASSUME(scope != nullptr);
  return try_words(site, words, count, Effect::opens, scope);
}

TACHO_NEVER_INLINE void tacho_detail_record(tacho_detail_site* site, const tacho_detail_event* event) noexcept {
  record_and_follow(*site, *event, nullptr);
}

TACHO_NEVER_INLINE void tacho_detail_record_scope(tacho_detail_site* site, const tacho_detail_event* event,
                                                  tacho_detail_scope* scope) noexcept {
  record_and_follow(*site, *event, scope);
}

bool tacho_detail_admit(tacho_detail_site* site) noexcept { return admit(*site, effect_of(*site), nullptr); }

bool tacho_detail_admit_scope(tacho_detail_site* site, tacho_detail_scope* scope) noexcept {
  return admit(*site, Effect::opens, scope);
}
