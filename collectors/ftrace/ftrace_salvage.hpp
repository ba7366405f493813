// Recovers ftrace records after a kill. A tracefs instance outlives its process, with its tracepoints still enabled.
#pragma once

#include "formats/buffer/buffer.hpp"

namespace tacho {

// Moves the records that a dead recording's instances still hold into its buffer, and removes the instances.
void salvage_kernel_events(const Buffer& buffer);

}  // namespace tacho
