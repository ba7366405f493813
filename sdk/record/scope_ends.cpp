#include "sdk/record/scope_ends.hpp"

#include <utility>
#include "sdk/record/fibers.hpp"
#include "sdk/record/open_scopes.hpp"

namespace tacho {
namespace {

// A variable that is further than this below the stack pointer is taken to be on another stack, or on the heap.
constexpr std::uintptr_t kMaxDeadFrameDistance = 1 << 20;

}  // namespace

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
    // The fiber was entered inside this scope and is still running. Its floor (hidden_scopes.hpp) is one level.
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

  // TRACE_END may not end a block's scope. But if that scope's variable is in a frame that longjmp() has left, the
  // scope is closed as skipped.
  std::uint32_t levels = open_levels(*thread);
  for (; levels > first_level(*thread) && !thread->hidden.may_be_owner(levels - 1, nullptr); --levels) {
    const auto variable = reinterpret_cast<std::uintptr_t>(thread->hidden.owners[levels - 1]);
    if (variable >= stack || stack - variable > kMaxDeadFrameDistance) return;
  }
  if (levels == 0) return note_unmatched_end(thread);
  skip_ends_down_to(*thread, levels);
  end_innermost_scope();
}

}  // namespace tacho
