#include "adapters/preload/long_calls.hpp"

#include <sys/resource.h>

#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

namespace tacho::preload {

TACHO_THREAD_LOCAL bool is_presenting = false;

namespace {

// The name that the program's source has: "__read_chk" gives "read", and "open64" gives "open".
void copy_source_name(std::string_view symbol, std::array<char, 32>& name) {
  if (symbol.starts_with("__")) symbol.remove_prefix(2);
  for (const std::string_view suffix : {"_chk", "_2", "64"}) {
    if (symbol.ends_with(suffix)) symbol.remove_suffix(suffix.size());
  }
  symbol.copy(name.data(), name.size() - 1);
}

}  // namespace

void record_wait(const Call& call, Word result, DescribeWait describe, tacho_wait wait) {
  const int saved_errno = errno;
  // Starting a recording allocates, so a call that has just taken a lock, perhaps the allocator's, must not.
  const bool may_start = !std::string_view(call.next.name).starts_with("pthread_");
  if (describe(call, result, wait) && record_long_call(may_start)) {
    std::array<char, 32> name{};
    copy_source_name(call.next.name, name);
    wait.call = name.data();
    wait.caller = call.caller;
    tacho_record_wait(&wait);
  }
  errno = saved_errno;
}

bool may_have_slept() {
  static TACHO_THREAD_LOCAL long sleeps = 0;
  rusage usage{};
  return getrusage(RUSAGE_THREAD, &usage) != 0 || std::exchange(sleeps, usage.ru_nvcsw) != usage.ru_nvcsw;
}

}  // namespace tacho::preload
