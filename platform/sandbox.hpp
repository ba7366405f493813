// What a sandbox allows this process.
#pragma once

#include <cstdint>
#include <optional>

namespace tacho {

// Whether the calling thread's system calls pass through a seccomp filter. A filter cannot be read, and it may kill the
// process for any call that ordinary services do not make.
bool under_seccomp_filter();

// RLIMIT_AS in bytes. Nothing if there is no limit.
std::optional<std::uint64_t> address_space_limit();

}  // namespace tacho
