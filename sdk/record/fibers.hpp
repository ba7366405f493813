// Records fibers. A *turn* lasts from a fiber's enter to its leave, and nothing is kept between turns. At a leave, the
// fiber's scopes are *parked*: they end in the thread's stream, after an event that says they are still open. When one
// really ends, on any thread, a `fiber_end` says so. The reader joins the pieces (docs/format.md).
#pragma once

#include <tacho/tacho.h>

#include "sdk/session/thread_state.hpp"

namespace tacho {

void enter_fiber(tacho_detail_site& site, const tacho_detail_event& event);

// Ends the innermost of the thread's own scopes, between two turns of the fiber that it is running.
void end_scope_around_fiber(ThreadState& thread);

}  // namespace tacho
