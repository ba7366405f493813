// Finds what a blocked call waits on. It takes paths and kinds of socket from the program, and never data or a peer's
// address.
#pragma once

#include <cstdint>
#include <string_view>

#include "collectors/stalls/blocked_call.hpp"
#include "collectors/stalls/resident_memory.hpp"
#include "collectors/stalls/stall.hpp"

namespace tacho {

// For any call but futex(). `name` is the call's, and `proc_id` its thread's.
void describe_wait(std::string_view name, const BlockedCall& call, std::uint32_t proc_id, ResidentMemory& memory,
                   WaitObject& object);

}  // namespace tacho
