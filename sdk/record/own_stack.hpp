// Walks the calling thread's stack, for a program that asks for a call stack.
#pragma once

#include <cstdint>
#include <span>

namespace tacho {

// Stores the return addresses from `first` outwards, as many as fit, and returns their number.
std::size_t walk_own_stack(std::uint64_t first, std::span<std::uint64_t> addresses);

}  // namespace tacho
