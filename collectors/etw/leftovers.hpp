// A session outlives a process that is killed. Its name identifies its owner and the settings that the owner changed,
// so that any other process can tell whether the owner is dead, and restore them:
//
//   Tacho-PID-BORN-RECORDING[-SOURCE.INTERVAL.INTERVAL_BEFORE]...      all in hex but the pid
#pragma once

#include "collectors/etw/api.hpp"
#include "collectors/etw/plan.hpp"

namespace tacho::etw {

// More sessions than Windows can be configured to allow.
using SessionList = std::array<ListedSession, 256>;

SessionName session_name(const ProcessIdentity& owner, std::uint64_t recording,
                         std::span<const ProfiledCounter> counters);

// Puts back the intervals that the session's owner set, unless they have been changed again since.
void restore_intervals(Api& api, std::string_view session);

// Counts the sessions whose owners are dead. With `remove`, it stops them, and counts only those that stopped.
std::size_t dead_sessions(Api& api, bool remove);

}  // namespace tacho::etw
