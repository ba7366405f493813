#include <sys/syscall.h>
#include <unistd.h>

#include "platform/cpu_set.hpp"
#include "platform/file.hpp"

namespace tacho {

CpuSet CpuSet::of_this_thread() {
  CpuSet set;
  syscall(SYS_sched_getaffinity, 0, sizeof set.words_, set.words_.data());
  return set;
}

CpuSet CpuSet::reachable() {
  // The kernel cuts a request for every CPU down to the cpuset.
  const CpuSet before = of_this_thread();
  CpuSet all;
  all.words_.fill(~0ULL);
  if (!all.confine_this_thread()) return before;
  all = of_this_thread();
  return all.words_ == before.words_ || before.confine_this_thread() ? all : before;
}

CpuSet CpuSet::listed_in(const char* path) {
  // A container may show a shorter list than its processes can use.
  std::array<char, 1024> buffer{};
  const CpuSet listed = parse(trim(read_small_file(path, buffer))).value_or(CpuSet());
  return listed.contains(of_this_thread()) ? listed : reachable();
}

CpuSet CpuSet::online() { return listed_in("/sys/devices/system/cpu/online"); }

CpuSet CpuSet::possible() { return listed_in("/sys/devices/system/cpu/possible"); }

bool CpuSet::confine_this_thread() const {
  return syscall(SYS_sched_setaffinity, 0, sizeof words_, words_.data()) == 0;
}

}  // namespace tacho
