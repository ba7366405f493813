#include "collectors/stalls/resident_memory.hpp"

#include <algorithm>
#include <array>

#include "platform/mapping.hpp"

namespace tacho {
namespace {

// Bits of an entry of pagemap.
constexpr std::uint64_t kPresent = 1ULL << 63;
constexpr std::uint64_t kOfFile = 1ULL << 61;

constexpr std::size_t kSmallestPage = 4096;

}  // namespace

std::size_t ResidentMemory::read(std::uint64_t address, std::span<std::uint8_t> into, Gaps gaps) {
  // The files of /proc/self are empty once the main thread has ended.
  if (!page_map_) page_map_ = File::open("/proc/thread-self/pagemap", File::Access::read);
  // arm64 ignores the top byte of a pointer, where allocators keep tags.
  address &= ~0ULL >> 8;
  into = into.first(std::min(into.size(), kMostBytes));
  if (!page_map_ || into.empty()) return 0;

  const std::size_t page = page_size();
  const std::uint64_t first = address / page;
  std::array<std::uint64_t, kMostBytes / kSmallestPage + 1> entries{};
  const std::size_t wanted = (address + into.size() - 1) / page - first + 1;
  const std::size_t pages =
      page_map_.read_at(first * 8, {reinterpret_cast<std::uint8_t*>(entries.data()), wanted * 8}) / 8;
  const auto offset_of = [&](std::size_t index) {
    return index == 0 ? 0 : std::min<std::size_t>((first + index) * page - address, into.size());
  };
  // The page of the stack pointer itself may be shared memory, which pagemap counts as a file's.
  const std::uint64_t own_kind = entries[0] & kOfFile;
  const auto is_foreign = [&](std::uint64_t entry) { return gaps == Gaps::zeroes && (entry & kOfFile) > own_kind; };

  std::size_t done = 0;
  for (std::size_t index = 0; index < pages && !is_foreign(entries[index]);) {
    if ((entries[index] & kPresent) == 0) {
      if (gaps == Gaps::stop) break;
      ++index;
      continue;
    }
    const std::size_t from = offset_of(index);
    while (index < pages && (entries[index] & kPresent) != 0 && !is_foreign(entries[index])) ++index;
    std::ranges::fill(into.subspan(done, from - done), 0);
    done = from + memory_.read(address + from, into.subspan(from, offset_of(index) - from));
    if (done != offset_of(index)) break;
  }
  return done;
}

}  // namespace tacho
