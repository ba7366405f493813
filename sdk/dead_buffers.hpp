// Finishes the traces of the user's dead processes and frees their buffers, so that none pile up. A worker that leaves
// by _exit() or a kill cannot do that itself.
#pragma once

#include "collectors/ftrace/ftrace_salvage.hpp"
#include "formats/write/recovery.hpp"

namespace tacho {

// Calls `after_each(Recovered::Outcome)` for each buffer that took work. Waits up to `patience` for one that another
// process is recovering.
template <class AfterEach>
void recover_dead_buffers(const Path& folder, const AfterEach& after_each, Nanos patience = 0) {
  recover_folder(folder.c_str(), salvage_kernel_events, patience, [&](const Recovered& recovered) {
    if (recovered.outcome != Recovered::Outcome::running) after_each(recovered.outcome);
  });
}

// Recovers a few buffers if many are waiting. A recording does this before it starts, since a short-lived process may
// be gone before its writer gets to any.
void thin_out_dead_buffers(const Path& folder);

}  // namespace tacho
