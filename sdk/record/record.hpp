// Recording an event, for the parts of the library that make or follow events themselves. Any thread may call these,
// and a signal handler too.
#pragma once

#include <tacho/tacho.h>

#include "sdk/record/append.hpp"

namespace tacho {

// Returns whether the event is in the stream. `owner` is the variable of a scope that ends with its block.
bool record(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner = nullptr);

// The thread's state, if it belongs to the present epoch.
inline ThreadState* joined_thread() {
  ThreadState* thread = current_lane->thread;
  return thread != nullptr && thread->epoch == current_epoch() && thread->session != nullptr ? thread : nullptr;
}

// The calling thread's state, joined to the present recording; null if there is none.
ThreadState* join_recording(SlowPath::Start start);
inline ThreadState* recording_thread(SlowPath::Start start) {
  ThreadState* thread = joined_thread();
  return thread != nullptr ? thread : join_recording(start);
}

// Whether the site records now. If it does not, a scope that it would begin is hidden.
bool admit(tacho_detail_site& site, Effect effect, tacho_detail_scope* owner);

// Whether an event of the site would be recorded now.
bool would_record(tacho_detail_site& site);

}  // namespace tacho
