// mlockall() for a traced program: it locks the program's memory and leaves Tacho's out. Most of Tacho's mappings are
// never touched, so locking them would make a hundred MiB resident, or fail at RLIMIT_MEMLOCK.
#pragma once

namespace tacho {

// A LockAllHook. It is not for signal handlers.
int lock_program_memory(int flags, int (*lock_all)(int));

}  // namespace tacho
