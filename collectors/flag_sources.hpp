// Turns on the tracepoints that TACHO_COLLECT names, directly or through a flag, and says which items are recorded.
#pragma once

#include "collectors/common/collector.hpp"

namespace tacho {

// A row of the collector table that leaves nothing to collect, and so returns null. On Windows, where ETW serves the
// flags, it only reports the items that need Linux.
Collector* enable_flags(CollectorContext& context);

}  // namespace tacho
