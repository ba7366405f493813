// Keeps the OS's name for each thread up to date in its stream. No event reports a new name, so it has to be looked up.
#pragma once

#include <cstddef>

#include "sdk/buffer/pool.hpp"

namespace tacho {

// Looks up the names of at most `most` streams after `after`, and returns the last of them, or 0 once it has reached
// the end. Any thread may call it, with signals blocked.
Unit refresh_thread_names(const Buffer& buffer, Pool& pool, Unit after = 0, std::size_t most = SIZE_MAX);

}  // namespace tacho
