// A stack for a thread's signal handlers, so that they can run when its own has overflowed.
#pragma once

#include <cstdint>
#include <span>

#include "platform/mapping.hpp"

namespace tacho {

// The program's handlers may run on it too. Windows has no such thing.
constexpr std::size_t kSignalStackBytes = kOnWindows ? 0 : 256 << 10;

// Maps `count` stacks in a row above one guard page, and returns the whole mapping. A forked child keeps its copy,
// since it may have been forked in a handler that runs on one of them.
inline Mapping map_signal_stacks(std::size_t count) {
  Mapping stacks = Mapping::anonymous(page_size() + count * kSignalStackBytes, Mapping::Children::get_copy);
  if (stacks) forbid_access(stacks.bytes().first(page_size()));
  return stacks;
}

// Gives the calling thread this stack, unless it already has one that a signal fits on.
void install_signal_stack(std::span<std::uint8_t> stack);
// False if the thread is running on it.
bool remove_signal_stack(std::span<std::uint8_t> stack);

// For a signal handler on Linux: whether it runs on an alternate stack with less than `needed` bytes left.
bool is_short_of_signal_stack(std::size_t needed);
// On Linux: sigaltstack() without libc or Tacho's wrapper. The arguments point to stack_t or are null.
bool exchange_signal_stack(const void* next, void* before);

}  // namespace tacho
