// Decides what each event of a trace looks like on a timeline.
#pragma once

#include "tools/export/timeline.hpp"

namespace tacho {

// Draws all of the trace. It drains `out`, to which `timeline` writes, as it goes.
void draw_trace(Trace& trace, Timeline& timeline, Output& out);

}  // namespace tacho
