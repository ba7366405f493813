// A stack for a thread's signal handlers, so that they can run when its own has overflowed.
#pragma once

#include <cstdint>
#include <span>

#include "platform/file.hpp"

namespace tacho {

// The program's handlers may run on it too. Windows has no such thing.
constexpr std::size_t kSignalStackBytes = kOnWindows ? 0 : 256 << 10;

// For the calling thread, unless it has one that a signal fits on.
void install_signal_stack(std::span<std::uint8_t> stack);
// False if the thread is running on it.
bool remove_signal_stack(std::span<std::uint8_t> stack);

// For a signal handler on Linux: whether it runs on an alternate stack with less than `needed` bytes left.
bool is_short_of_signal_stack(std::size_t needed);
// Calls `function(argument)` on a large stack, which is the thread's alternate stack meanwhile. It stays so if the
// function jumps out, but sigaltstack() goes on showing the program its own.
void call_on_large_signal_stack(void (*function)(const void*), const void* argument);

}  // namespace tacho
