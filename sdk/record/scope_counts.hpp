// Reads the counters of TACHO_COLLECT=count:NAME at both ends of a counted scope, and records their increase.
#pragma once

#include "sdk/session/thread_state.hpp"

namespace tacho {

// Call this just after recording the begin of a counted scope.
void begin_counting(const tacho_detail_site& site, const tacho_detail_event& event);
// Call this just before recording the end of the thread's innermost counted scope.
void end_counting(ThreadState& thread);
// The scopes above this depth will have no counts.
void stop_counting_above(ThreadState& thread, std::uint32_t depth);

}  // namespace tacho
