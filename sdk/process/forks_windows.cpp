#include "sdk/process/forks.hpp"

namespace tacho {

bool notice_fork() { return false; }

}  // namespace tacho
