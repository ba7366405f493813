#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <bit>

#include "platform/cpu_set.hpp"
#include "platform/text.hpp"

namespace tacho {

std::optional<CpuSet> CpuSet::parse(std::string_view text) {
  CpuSet set;
  while (!text.empty()) {
    const std::string_view range = take_until(text, ",");
    const std::size_t dash = range.find('-');
    unsigned first = 0;
    unsigned last = 0;
    if (!parse_number(trim(range.substr(0, dash)), first) || !parse_number(trim(range.substr(dash + 1)), last) ||
        last < first || last >= kMaxCpus) {
      return std::nullopt;
    }
    for (unsigned cpu = first; cpu <= last; ++cpu) set.words_[cpu / 64] |= 1ULL << cpu % 64;
  }
  return set.count() == 0 ? std::nullopt : std::optional(set);
}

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

bool CpuSet::confine_this_thread() const {
  return syscall(SYS_sched_setaffinity, 0, sizeof words_, words_.data()) == 0;
}

bool CpuSet::overlaps(const CpuSet& other) const {
  return !std::ranges::equal(words_, other.words_, [](std::uint64_t a, std::uint64_t b) { return (a & b) == 0; });
}

std::size_t CpuSet::count() const {
  std::size_t count = 0;
  for (const std::uint64_t word : words_) count += static_cast<std::size_t>(std::popcount(word));
  return count;
}

}  // namespace tacho
