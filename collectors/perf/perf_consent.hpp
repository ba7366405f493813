// Decides whether perf_event_open may be called at all. systemd's SystemCallFilter=@system-service kills a process for
// that call, so under a seccomp filter it is made only for a source that the user has asked for by name.
#pragma once

#include <atomic>

#include "platform/sandbox.hpp"

namespace tacho {

inline constinit std::atomic<bool> perf_events_requested = false;  // publishes nothing

inline bool may_open_perf_events() { return perf_events_requested || !under_seccomp_filter(); }

}  // namespace tacho
