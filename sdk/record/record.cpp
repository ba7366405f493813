#include "sdk/record/record.hpp"

#include "sdk/record/open_scopes.hpp"
#include "sdk/record/scope_counts.hpp"

namespace tacho {
namespace {

// A scope that a fiber carried to this thread is not open in the stream. It can still take arguments, as long as none
// of the fiber's events has been lost.
Effect effect_on(const ThreadState& thread, const tacho_detail_site& site) {
  const Effect effect = effect_of(site);
  const bool is_carried = effect == Effect::adds_to_scope && thread.hidden.floor_at(thread.block_state().depth());
  return is_carried && thread.fibers.recorded && !thread.fibers.has_lost_events ? Effect::none : effect;
}

// Returns true if the site is already known not to record. This spares the slow path's system calls.
bool skip_if_filtered(tacho_detail_site& site, Effect effect, tacho_detail_scope* owner) {
  ThreadState* thread = joined_thread();
  if (thread == nullptr || TACHO_LOAD(site.admitted) != ~thread->epoch) return false;
  if (thread->paused && !thread->session->writer.has_thread() && thread->session->header().pause_wanted == 0)
    return false;
  hide(*thread, effect, owner);
  return true;
}

bool drop_without_waiting(tacho_detail_site& site, tacho_detail_scope* owner) {
  ThreadState* thread = joined_thread();
  if (thread == nullptr || TACHO_LOAD(site.admitted) != thread->epoch) return false;
  const std::uint32_t depth = thread->block_state().depth();
  if (effect_on(*thread, site) == Effect::adds_to_scope && (depth == 0 || thread->hidden.innermost_at(depth))) {
    const bool lost =
        thread->hidden.floor_at(depth) ? thread->fibers.has_lost_events : thread->hidden.innermost_is_lost();
    if (thread->hidden.innermost_at(depth) && lost) count_lost(*thread, Effect::none);
    return true;
  }
  if (thread->pool_full_until == 0 || thread->pool_full_at != thread->session->progress.read() ||
      monotonic_now() >= thread->pool_full_until) {
    return false;
  }
  count_lost(*thread, effect_of(site), owner);
  return true;
}

bool is_counted(tacho_detail_site& site) { return (key_of(site) & kNoFastPath) != 0 && !is_span(site); }

// All slow work must come before a counted scope begins. So the block must also have room for the scope's reading and
// end.
bool is_ready_to_count(const Lane& lane, std::size_t words) {
  const ThreadState& thread = *lane.thread;
  const Block::State state = thread.block_state();
  return !thread.must_prepare_counting() &&
         state.used() + words + thread.session->counting.words() + kTimedWords * (state.depth() + 1) <= lane.limit;
}

bool try_event(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner) {
  Lane& lane = *current_lane;
  const std::uint64_t key = key_of(site) & ~kNoFastPath;
  if (key >> 32 != current_epoch() || lane.gate != static_cast<std::uint32_t>(~key >> 32) || lane.busy) return false;
  if (is_counted(site) && !is_ready_to_count(lane, 1 + payload_words(event))) return false;
  const auto fill = [&event](WordWriter& out) { return add_payload(event, out); };
  return in_stream(
      lane, append(lane, lane.raw_now(), static_cast<SiteId>(key), 1, effect_on(*lane.thread, site), owner, fill));
}

// Takes the slow path to make the lane ready for the event. Returns false if the event is filtered out or lost.
bool prepare(tacho_detail_site& site, const tacho_detail_event& event, std::size_t words, tacho_detail_scope* owner) {
  if (owner != nullptr) close_earlier_use(*owner);
  if (skip_if_filtered(site, effect_of(site), owner) || drop_without_waiting(site, owner)) return false;
  SlowPath slow(SlowPath::Start::if_due);
  if (!slow) return false;
  if (!slow.admit(site)) {
    hide(slow.thread(), effect_of(site), owner);
    return false;
  }
  if (slow.register_site(site, event)) {
    const Counting& counting = slow.thread().session->counting;
    const bool counted = is_counted(site) && counting.is_on();
    if (counted) slow.prepare_counting();
    if (slow.make_room(kTimedWords + 1 + words + (counted ? counting.words() : 0), effect_of(site))) return true;
  }
  count_lost(slow.thread(), effect_of(site), owner);
  return false;
}

}  // namespace

bool record(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner) {
  if (skip_if_filtered(site, effect_of(site), owner)) return false;
  std::size_t words = 0;
  while (!try_event(site, event, owner)) {
    words = payload_words(event);
    if (!prepare(site, event, words, owner)) return false;
  }

  const ThreadState* thread = current_lane->thread;
  if (words * sizeof(Word) > kUnitBytes / 2 && thread != nullptr && thread->stream.is_oversized()) {
    if (SlowPath slow(SlowPath::Start::never); slow) slow.leave_oversized_block();
  }
  if (is_counted(site)) begin_counting(site, event);
  return true;
}

bool admit(tacho_detail_site& site, Effect effect, tacho_detail_scope* owner) {
  if (skip_if_filtered(site, effect, owner)) return false;
  const SlowPath slow(SlowPath::Start::if_due);
  if (!slow) return false;
  if (slow.admit(site)) return true;
  hide(slow.thread(), effect, owner);
  return false;
}

ThreadState* join_recording(SlowPath::Start start) {
  const SlowPath slow(start);
  return slow ? &slow.thread() : nullptr;
}

bool would_record(tacho_detail_site& site) {
  return current_epoch() != 0 && (TACHO_LOAD(site.admitted) == current_epoch() || admit(site, Effect::none, nullptr));
}

}  // namespace tacho
