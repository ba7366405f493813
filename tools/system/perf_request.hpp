// Lets a command that probes the machine try perf events in the same cases as a traced program would.
#pragma once

#include "collectors/perf/perf_consent.hpp"
#include "collectors/selection/selection.hpp"
#include "tools/system/host.hpp"

namespace tacho {

inline void allow_requested_perf_events() {
  const std::optional<Selection> selection = Selection::parse(variable("TACHO_COLLECT"));
  if (selection && selection->requests_perf_events()) perf_events_requested = true;
}

}  // namespace tacho
