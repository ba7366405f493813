// Follows a cause's wait to its other side, and on through further waits to the root.
#pragma once

#include "analysis/explain/explanation.hpp"
#include "analysis/explain/wait_inference.hpp"

namespace tacho {

// Fills in the cause's chain and root.
void follow_waits(const Trace& trace, const WindowTimeline& timeline, UsualWork& usual, Cause& cause);

}  // namespace tacho
