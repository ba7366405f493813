// Finishes the traces of the user's dead processes and frees their buffers, so that none pile up. A worker that leaves
// by _exit() or a kill cannot do that itself.
#pragma once

#include <algorithm>

#include "collectors/ftrace/ftrace_salvage.hpp"
#include "formats/write/recovery.hpp"
#include "platform/clock.hpp"

namespace tacho {

// Calls `after_each()` for each buffer that took work, and waits up to `timeout` for one that another process is
// recovering. Returns when to search again, chosen so that fruitless searches take a bounded share of a CPU.
template <class AfterEach>
Nanos recover_dead_buffers(const Path& folder, const AfterEach& after_each, Nanos timeout = 0) {
  constexpr Nanos kPausePerSearchTime = 2000;
  const Nanos cpu_before = thread_cpu_time();
  bool found = false;
  recover_folder(folder.c_str(), salvage_kernel_events, timeout, [&](const Recovered& recovered) {
    if (recovered.outcome == Recovered::Outcome::running) return;
    found |= recovered.outcome != Recovered::Outcome::failed;
    after_each();
  });
  const Nanos wasted = found ? 0 : thread_cpu_time() - cpu_before;
  return monotonic_now() + std::clamp(wasted * kPausePerSearchTime, kSecond, 60 * kSecond);
}

// Recovers a few buffers if many are waiting. A recording does this before it starts, since a short-lived process may
// be gone before its writer gets to any.
void limit_dead_buffers(const Path& folder);

}  // namespace tacho
