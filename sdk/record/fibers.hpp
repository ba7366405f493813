// Fibers, for which the library keeps nothing while they are parked. At a leave, the scopes that the fiber has begun on
// this thread are ended in the thread's stream, behind an event that says they are only parked. When such a scope
// really ends, on whichever thread, a `fiber_end` says so. The reader joins the pieces (docs/format.md).
#pragma once

#include <tacho/tacho.h>

#include "sdk/session/thread_state.hpp"

namespace tacho {

void enter_fiber(tacho_detail_site& site, const tacho_detail_event& event);

// Ends the innermost of the thread's own scopes, between two turns of the fiber that it is running.
void end_scope_around_fiber(ThreadState& thread);

}  // namespace tacho
