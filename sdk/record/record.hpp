// Recording an event, for the parts of the library that make or follow events themselves. Any thread may call these,
// and a signal handler too.
#pragma once

#include <tacho/tacho.h>

#include "sdk/record/append.hpp"

namespace tacho {

inline std::uint64_t key_of(tacho_detail_site& site) {
  return std::atomic_ref(site.key).load(std::memory_order_acquire);
}

// Returns whether the event is in the stream. `owner` is the variable of a scope that ends with its block.
bool record(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner = nullptr);

// The calling thread's state, joined to the present recording; null if there is none.
ThreadState* recording_thread(SlowPath::Start start);

// Whether the site records now. If it does not, a scope that it would begin is hidden.
bool admit(tacho_detail_site& site, Effect effect, tacho_detail_scope* owner);

// Whether an event of the site would be recorded now.
bool would_record(tacho_detail_site& site);

}  // namespace tacho
