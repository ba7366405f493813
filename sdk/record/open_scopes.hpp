// Closes the calling thread's open scopes, whether they were recorded, hidden or brought along by a fiber. A signal
// handler may call all of this.
#pragma once

#include "sdk/session/thread_state.hpp"

namespace tacho {

inline std::uint32_t open_levels(const ThreadState& thread) {
  return thread.hidden.level_at(thread.block_state().depth());
}

// The level of the outermost scope that can end now. The thread's own scopes cannot end while it runs a fiber.
inline std::uint32_t first_level(const ThreadState& thread) {
  return thread.fibers.depth > 0 ? thread.fibers.first_level : 0;
}

// Ends a *carried* scope, one that the fiber had open when it was entered: the one with this mark, or for 0 the
// innermost.
void end_carried_scope(ThreadState& thread, std::uint64_t mark);

// Ends the innermost scope, whoever began it.
void end_innermost_scope();

// Call this before `scope` begins. If a scope is still open in the same variable, a jump has skipped its end, so this
// closes it and the scopes inside it.
void close_earlier_use(const tacho_detail_scope& scope);

// Closes scopes without a duration until only this many are open. The program has skipped their ends.
void skip_ends_down_to(ThreadState& thread, std::uint32_t levels);

// Records the first end that has no begin on its thread, so that a reader can tell the user. `thread` may be null.
void note_unmatched_end(const ThreadState* thread);

}  // namespace tacho
