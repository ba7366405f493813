#include "sdk/scope_ends.hpp"

#include <utility>

#include "sdk/record.hpp"

namespace tacho {
namespace {

// A variable that is further than this below the stack pointer is taken to be on another stack, or on the heap.
constexpr std::uintptr_t kFarthestDeadFrame = 1 << 20;

// The first end in a recording that has no begin on its thread leaves a mark, by which a reader can tell the user.
void note_unmatched_end(const ThreadState* thread) {
  if (current_epoch() == 0 || (thread != nullptr && thread->told_of_unmatched_end)) return;
  SlowPath slow(SlowPath::Start::never);
  if (!slow || std::exchange(slow.thread().told_of_unmatched_end, true) || slow.thread().paused) return;
  slow.write_own(slow.thread().session->own_sites.unmatched_end, {}, SlowPath::Room::ordinary);
}

std::uint32_t open_levels(const ThreadState& thread) { return thread.hidden.level_at(thread.block_state().depth()); }

// The level of the outermost scope that can end now. Those of the thread cannot while it runs a fiber.
std::uint32_t first_level(const ThreadState& thread) { return thread.fibers.depth > 0 ? thread.fibers.first_level : 0; }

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

}  // namespace

void end_innermost_scope() {
  for (;;) {
    Lane& lane = *current_lane;
    ThreadState* thread = lane.thread;
    if (thread == nullptr) return note_unmatched_end(thread);
    const std::uint32_t depth = thread->block_state().depth();
    if (thread->hidden.floor_at(depth)) return end_carried_scope(*thread, 0);
    if (thread->hidden.innermost_at(depth)) {
      if (thread->hidden.innermost_is_lost()) give_up(*thread, Effect::none);
      return thread->hidden.pop();
    }
    if (depth == 0) return note_unmatched_end(thread);
    if (depth == thread->hidden.counted) {
      end_counting(*thread);
      continue;
    }

    const std::uint64_t now = lane.raw_now();
    if (undisturbed(lane.gate) && !lane.busy) {
      const bool written = append(lane, now, 1, Effect::closes, [](Word* to, std::uint64_t since, std::uint32_t) {
        *to = record_head(kEnd, since);
        return true;
      });
      if (in_stream(lane, written)) return;
      if (&lane != current_lane) continue;
    }
    if (SlowPath slow(SlowPath::Start::never); slow) slow.end_scope(now);
    return;
  }
}

void end_block_scope(tacho_detail_scope& scope) noexcept {
  const std::uint64_t mark = std::exchange(scope.mark, 0);
  if (!Levels::is_mark(mark)) return;
  ThreadState* thread = current_lane->thread;
  if (thread == nullptr) return note_unmatched_end(thread);

  const std::uint32_t level = Levels::level_of(mark);
  const bool is_open_here = level < open_levels(*thread) && thread->hidden.may_be_owner(level, &scope);
  if (is_open_here && level >= first_level(*thread)) {
    skip_ends_down_to(*thread, level + 1);
    end_innermost_scope();
  } else if (is_open_here) {
    // The fiber was entered inside this scope, and has not been left. Its floor takes up one level.
    if (level + 2 == first_level(*thread)) end_scope_around_fiber(*thread);
  } else if (thread->fibers.depth > 0 && Levels::turn_of(mark) != thread->hidden.turn()) {
    skip_ends_down_to(*thread, first_level(*thread));
    end_carried_scope(*thread, mark);
  } else {
    note_unmatched_end(thread);
  }
}

void end_manual_scope(std::uintptr_t stack) noexcept {
  ThreadState* thread = current_lane->thread;
  if (thread == nullptr) return note_unmatched_end(thread);

  // A block's scope stands in the way, unless its variable is in a frame that a jump has left.
  std::uint32_t levels = open_levels(*thread);
  for (; levels > first_level(*thread) && !thread->hidden.may_be_owner(levels - 1, nullptr); --levels) {
    const auto variable = reinterpret_cast<std::uintptr_t>(thread->hidden.owners[levels - 1]);
    if (variable >= stack || stack - variable > kFarthestDeadFrame) return;
  }
  if (levels == 0) return note_unmatched_end(thread);
  skip_ends_down_to(*thread, levels);
  end_innermost_scope();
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
