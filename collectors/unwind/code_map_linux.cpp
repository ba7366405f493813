#include <algorithm>
#include <bit>

#include "collectors/unwind/code_map.hpp"
#include "platform/clock.hpp"

namespace tacho {
namespace {

// How long a region is trusted to be unchanged. A module is checked with one read, and other code only by reading all
// the mappings again.
constexpr Nanos kModuleTrusted = 10 * kMillisecond;
constexpr Nanos kOtherCodeTrusted = kSecond;

// A garbage address is in no region, however often the mappings are read. So after a search that fails, the next waits
// this many times as long as that one took.
constexpr Nanos kPauseFactor = 500;

}  // namespace

CodeMap::Region* CodeMap::search(std::uint64_t address) {
  const std::span regions = std::span(regions_).first(count_);
  // Most frames are in the same module as the one before.
  if (last_ < count_ && regions[last_].module.begin <= address && address < regions[last_].module.end) {
    return &regions[last_];
  }
  const auto found =
      std::ranges::upper_bound(regions, address, {}, [](const Region& region) { return region.module.end; });
  last_ = static_cast<std::size_t>(found - regions.begin());
  return found != regions.end() && found->module.begin <= address ? &*found : nullptr;
}

// The start of an ELF file has its program headers and, as linkers lay it out, its build id.
std::uint64_t CodeMap::identity_of(const Module& module) {
  if (module.image == 0 || memory_.read(module.image, scratch_) != scratch_.size()) return 0;
  constexpr std::uint64_t kOddMultiplier = 0x9e3779b97f4a7c15;
  std::uint64_t hash = module.begin;
  for (ByteReader in(scratch_); in.left() > 0;) hash = std::rotl(hash * kOddMultiplier, 31) ^ in.fixed<std::uint64_t>();
  return hash | 1;
}

bool CodeMap::is_current(Region& region, Nanos now) {
  if (last_new_mapping_ && region.identity != 0 && region.checked > *last_new_mapping_) return true;
  if (now - region.checked < (region.identity != 0 ? kModuleTrusted : kOtherCodeTrusted)) return true;
  region.checked = now;
  return region.identity != 0 && identity_of(region.module) == region.identity;
}

void CodeMap::read_mappings(Nanos now) {
  ByteWriter paths(paths_);
  count_ = 0;
  mappings_.rewind();
  for (std::optional<Module> module; count_ < regions_.size() && (module = mappings_.next_mapping());) {
    // The kernel lists a range twice if it changes between two reads of the file.
    if (count_ > 0 && module->begin < regions_[count_ - 1].module.end) continue;
    const std::size_t from = paths.size();
    paths.bytes(as_bytes(module->path));
    module->path = as_text(paths.written().subspan(from));
    regions_[count_++] = {.module = *module, .identity = identity_of(*module), .checked = now};
  }
  mappings_.close();
}

const CodeMap::Region* CodeMap::find(std::uint64_t address, Nanos now) {
  Region* region = search(address);
  if (region != nullptr ? !is_current(*region, now) : now >= next_search_) {
    const Nanos started = thread_cpu_time();
    read_mappings(now);
    region = search(address);
    if (region == nullptr) next_search_ = now + kPauseFactor * (thread_cpu_time() - started);
  }
  if (region != nullptr && region->identity != 0 && !std::exchange(region->has_headers, true)) {
    if (!read_elf_image(region->module, scratch_, memory_)) region->identity = 0;
    region->module.build_id = {};
  }
  return region;
}

void CodeMap::log(std::uint64_t address, Nanos time) {
  Region* region = search(address);
  if (region == nullptr || region->identity == 0 || std::exchange(region->logged, true)) return;
  Module module = region->module;
  if (read_elf_image(module, scratch_, memory_)) log_.add(module, time);
}

}  // namespace tacho
