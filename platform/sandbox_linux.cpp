#include <sys/prctl.h>
#include <sys/resource.h>

#include "platform/sandbox.hpp"

namespace tacho {

bool under_seccomp_filter() { return prctl(PR_GET_SECCOMP, 0, 0, 0, 0) > 0; }

std::optional<std::uint64_t> address_space_limit() {
  rlimit limit{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &limit);
  return limit.rlim_cur == RLIM_INFINITY ? std::nullopt : std::optional<std::uint64_t>(limit.rlim_cur);
}

}  // namespace tacho
