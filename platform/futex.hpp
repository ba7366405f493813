// Sleeping on a word of memory, on which sync.hpp is built. A signal handler may call both.
#pragma once

#include <atomic>
#include <cstdint>

namespace tacho {

// Returns at once unless the word is as expected, and may return early.
void futex_wait(std::atomic<std::uint32_t>& word, std::uint32_t expected, std::int64_t timeout);
void futex_wake(std::atomic<std::uint32_t>& word, bool all);

}  // namespace tacho
