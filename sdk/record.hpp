// Recording an event, for the parts of the library that make or follow events themselves. Any thread may call these,
// and a signal handler too.
#pragma once

#include <tacho/tacho.h>

#include <span>

#include "sdk/slow_path.hpp"

namespace tacho {

// Whether a record is in the stream, given what append() has returned.
inline bool in_stream(Lane& lane, bool written) { return undisturbed(lane.gate) ? written : settle(lane, written); }

// Each returns whether the event is in the stream. `owner` is the variable of a scope that ends with its block.
bool record(tacho_detail_site& site, const tacho_detail_event& event, tacho_detail_scope* owner = nullptr);
// Even in a pause. A failure is not counted as a loss.
bool record_own(SiteId Session::OwnSites::*site, std::span<const Word> fields, SlowPath::Room room);
// The same, if the lane takes it as it is.
bool try_own(SiteId Session::OwnSites::*site, std::span<const Word> fields);

// The calling thread's state, joined to the present recording; null if there is none.
ThreadState* recording_thread(SlowPath::Start start);

// Whether an event of the site would be recorded now.
bool would_record(tacho_detail_site& site);

}  // namespace tacho
