// Fibers, for which the library keeps nothing while they are parked. At a leave, the scopes that the fiber has begun on
// this thread are ended in the thread's stream, behind an event that says they are only parked. When such a scope
// really ends, on whichever thread, a `fiber_end` says so. The reader joins the pieces (docs/format.md).
#pragma once

#include <tacho/tacho.h>

#include <array>
#include <cstdint>

namespace tacho {

struct ThreadState;

// The fibers that a thread has entered and not left. Only the innermost runs.
struct FiberStack {
  [[nodiscard]] std::uint64_t& innermost() { return ids[(depth - 1) % ids.size()]; }

  std::array<std::uint64_t, 64> ids;
  std::uint32_t depth;
  std::uint32_t first_level;  // of the scopes that begin in this turn
  std::uint32_t turns;
  bool recorded;  // the stream knows that the innermost has been entered
  bool spoiled;   // its enter, or the end of one of its scopes, has been lost
};

void enter_fiber(tacho_detail_site& site, const tacho_detail_event& event);

// Ends one of the scopes that the fiber had open when it was entered: the one with this mark, or for 0 the innermost.
void end_carried_scope(ThreadState& thread, std::uint64_t mark);

// Ends the innermost of the thread's own scopes, between two turns of the fiber that it is running.
void end_scope_around_fiber(ThreadState& thread);

}  // namespace tacho
