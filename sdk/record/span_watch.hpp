// Fires triggers for slow spans. A span's ends may be in two streams, which are encoded in any order, so this is done
// as they are recorded.
#pragma once

#include <tacho/tacho.h>

namespace tacho {

// Call this after recording a span, or an async span's begin or end.
void watch_span(const tacho_detail_site& site, const tacho_detail_event& event);

}  // namespace tacho
