// Gives a live buffer a new file when its own has been deleted. systemd's logind deletes all of a user's files in
// /dev/shm at their last logout (RemoveIPC), and a server that they started goes on. Without its file, the buffer would
// not outlive a kill, and no command could read it.
#pragma once

#include "sdk/session/session.hpp"

namespace tacho {

// The thread that does the writer's work calls this. The recording threads wait meanwhile, for a few milliseconds.
void restore_deleted_buffer(Session& session);

}  // namespace tacho
