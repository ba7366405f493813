#include "platform/cpu_set.hpp"

#include <algorithm>
#include <bit>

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

bool CpuSet::contains(const CpuSet& other) const {
  return std::ranges::equal(words_, other.words_, [](std::uint64_t a, std::uint64_t b) { return (a & b) == b; });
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
