#include "sdk/record/open_scopes.hpp"

#include "sdk/record/append.hpp"
#include "sdk/record/scope_counts.hpp"

namespace tacho {

void note_unmatched_end(const ThreadState* thread) {
  if (current_epoch() == 0 || (thread != nullptr && thread->noted_unmatched_end)) return;
  SlowPath slow(SlowPath::Start::never);
  if (!slow || std::exchange(slow.thread().noted_unmatched_end, true) || slow.thread().paused) return;
  slow.write_own(slow.thread().session->own_sites.unmatched_end, {}, SlowPath::Room::ordinary);
}

void skip_ends_down_to(ThreadState& thread, std::uint32_t levels) {
  for (std::uint32_t left = open_levels(thread); left > levels && open_levels(thread) > levels; --left) {
    const std::uint32_t depth = thread.block_state().depth();
    if (depth == 0 && !thread.hidden.innermost_at(depth)) return;
    if (thread.hidden.innermost_at(depth)) {
      if (!thread.hidden.floor_at(depth)) thread.hidden.pop();
    } else {
      stop_counting_above(thread, depth - 1);
      if (SlowPath slow(SlowPath::Start::never); slow) slow.skip_end();
    }
  }
}

void end_carried_scope(ThreadState& thread, std::uint64_t mark) {
  FiberStack& fibers = thread.fibers;
  if (!fibers.recorded && !fibers.has_lost_events) return;
  const std::array<Word, 2> fields = {Levels::turn_of(mark), Levels::level_of(mark)};
  if (!fibers.has_lost_events && record_own(&Session::OwnSites::fiber_end, fields, SlowPath::Room::ordinary)) return;
  fibers.has_lost_events = true;
  if (thread.session != nullptr) count_lost(thread, Effect::none);
}

void end_innermost_scope() {
  for (;;) {
    Lane& lane = *current_lane;
    ThreadState* thread = lane.thread;
    if (thread == nullptr) return note_unmatched_end(thread);
    const std::uint32_t depth = thread->block_state().depth();
    if (thread->hidden.floor_at(depth)) return end_carried_scope(*thread, 0);
    if (thread->hidden.innermost_at(depth)) {
      if (thread->hidden.innermost_is_lost()) count_lost(*thread, Effect::none);
      return thread->hidden.pop();
    }
    if (depth == 0) return note_unmatched_end(thread);
    if (depth == thread->hidden.counted) {
      end_counting(*thread);
      continue;
    }

    const std::uint64_t now = lane.raw_now();
    if (gate_is_open(lane.gate) && !lane.busy) {
      if (in_stream(lane, append(lane, now, kEnd, 1, Effect::closes, nullptr, kNoFields))) return;
      if (&lane != current_lane) continue;
    }
    if (SlowPath slow(SlowPath::Start::never); slow) slow.end_scope(now);
    return;
  }
}

void close_earlier_use(const tacho_detail_scope& scope) {
  ThreadState* thread = current_lane->thread;
  if (thread == nullptr) return;
  const std::uint32_t known = std::min(open_levels(*thread), Levels::kOwners);
  for (std::uint32_t level = first_level(*thread); level < known; ++level) {
    if (thread->hidden.owners[level] == &scope) return skip_ends_down_to(*thread, level);
  }
}

}  // namespace tacho
