// Whether this process may record its own context switches, and why not.
#pragma once

#include <linux/perf_event.h>

#include <optional>

#include "platform/text.hpp"

namespace tacho {

// An event that counts nothing, and stamps its records with the thread and CLOCK_MONOTONIC.
perf_event_attr dummy_event();

// Returns 0 if the calling thread can open the event that gives switch records; else the errno.
int probe_switch_events();

// The value of kernel.perf_event_paranoid; nothing if the kernel has no perf events or /proc is missing.
std::optional<int> perf_paranoia();

// Explains an errno of perf_event_open to the user.
Message explain_perf_refusal(int error);
// The same for an errno of RingSet::add().
Message explain_ring_refusal(int error);

}  // namespace tacho
