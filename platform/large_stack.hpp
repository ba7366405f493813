// Runs work on a borrowed stack. The library's heavier work may fall to a fiber or a signal handler that has only a few
// KiB.
#pragma once

#include <cstdint>
#include <span>

namespace tacho {

constexpr std::size_t kLargeStackBytes = 512 << 10;

// On Linux: calls `function(argument)` on the given stack.
void call_on_stack(std::span<std::uint8_t> stack, void (*function)(const void*), const void* argument);

// Calls `function(argument)` on a fresh stack, or on this one if there is no memory. Signals must be blocked.
void call_on_large_stack(void (*function)(const void*), const void* argument);

template <class Work>
void on_large_stack(const Work& work) {
  call_on_large_stack([](const void* erased) { (*static_cast<const Work*>(erased))(); }, &work);
}

}  // namespace tacho
