// Finds what a blocked system call waits on. It records paths and socket protocols, but never data or a peer's address.
#pragma once

#include <cstdint>
#include <string_view>

#include "collectors/stalls/blocked_call.hpp"
#include "collectors/stalls/resident_memory.hpp"
#include "collectors/stalls/stall.hpp"

namespace tacho {

// `link` is a descriptor's entry in /proc. A signal handler may call these two.
void describe_descriptor(const char* link, WaitObject& object);
// Shortens a name that is too long.
void set_name(WaitObject& object, std::string_view name);

// For any call but futex(). `name` is the call's, and `proc_id` its thread's.
void describe_wait(std::string_view name, const BlockedCall& call, std::uint32_t proc_id, ResidentMemory& memory,
                   WaitObject& object);

}  // namespace tacho
