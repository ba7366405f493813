#include "adapters/preload/long_calls.hpp"

#include <sys/resource.h>

#include <array>
#include <cerrno>
#include <string_view>

namespace tacho::preload {

TACHO_THREAD_LOCAL bool is_presenting = false;
TACHO_THREAD_LOCAL std::int64_t sleeps_counted_at = 0;

namespace {

TACHO_THREAD_LOCAL long counted_sleeps = 0;

// Returns a negative number if a sandbox refuses the call. Preserves errno.
long sleeps_so_far() {
  const int saved_errno = errno;
  rusage usage{};
  const long sleeps = getrusage(RUSAGE_THREAD, &usage) == 0 ? usage.ru_nvcsw : -1;
  errno = saved_errno;
  return sleeps;
}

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
  // Starting a recording allocates. A pthread_ call may have just taken the allocator's lock, so it must not start one.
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

void count_sleeps(std::int64_t now) {
  sleeps_counted_at = now;
  counted_sleeps = sleeps_so_far();
}

bool may_have_slept() { return counted_sleeps < 0 || sleeps_so_far() != counted_sleeps; }

}  // namespace tacho::preload
