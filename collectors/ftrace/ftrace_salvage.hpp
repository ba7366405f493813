// A tracefs instance outlives a killed process, with its last records and its tracepoints on.
#pragma once

#include "formats/buffer/buffer.hpp"

namespace tacho {

// Moves the records that a dead recording's instances still hold into its buffer, and removes the instances.
void salvage_kernel_events(const Buffer& buffer);

}  // namespace tacho
