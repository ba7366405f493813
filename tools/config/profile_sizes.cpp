// A profile's collectors share Tacho's one buffer and one file.
#include <fmt/format.h>

#include <algorithm>

#include "formats/buffer/buffer.hpp"
#include "tools/config/profile_draft.hpp"
#include "tools/config/wpr_schema.hpp"

namespace tacho {
namespace {

constexpr std::uint64_t kKiB = 1024;
constexpr std::uint64_t kMiB = kKiB * kKiB;
constexpr std::uint64_t kDefaultBufferKib = 128;
constexpr std::uint64_t kDefaultBuffers = 64;
// The buffer has to hold the program's own events too.
constexpr std::uint64_t kMinBytes = kMiB;

const WprPart* part_of(const WprPart& collector, std::string_view kind) {
  const auto found = std::ranges::find(collector.parts, kind, &WprPart::kind);
  return found == collector.parts.end() ? nullptr : &*found;
}

// The result is capped, so that the product of two cannot overflow.
std::uint64_t amount_of(const WprPart* part, std::uint64_t otherwise) {
  return part == nullptr ? otherwise : std::min<std::uint64_t>(wpr_number(part->key).value_or(0), 0xffffffff);
}

std::uint64_t kib_of(const WprPart& collector) {
  const WprPart* buffers = part_of(collector, "Buffers");
  const std::uint64_t count = amount_of(buffers, kDefaultBuffers);
  if (buffers == nullptr || !wpr_true(buffers->attribute("PercentageOfTotalMemory"))) {
    return std::min(count * amount_of(part_of(collector, "BufferSize"), kDefaultBufferKib), BufferLayout::kMaxBytes);
  }
  const std::uint64_t mib = Machine::memory_bytes() / kMiB * count / 100;
  return std::min(mib, wpr_number(buffers->attribute("MaximumBufferSpace")).value_or(mib)) * kKiB;
}

void translate_buffers(const std::vector<const WprPart*>& collectors, ProfileDraft& draft) {
  const WprPart* sized = nullptr;
  std::uint64_t kib = 0;
  for (const WprPart* collector : collectors) {
    if (part_of(*collector, "Buffers") != nullptr || part_of(*collector, "BufferSize") != nullptr) sized = collector;
    if (sized == collector || collector->undefined.empty()) kib += kib_of(*collector);
  }
  if (sized == nullptr) return;
  const std::uint64_t most = std::min(BufferLayout::kMaxBytes, Machine::memory_bytes() / 2 / kMiB * kMiB);
  const std::uint64_t given = std::clamp(kib, kMinBytes / kKiB, most / kKiB);
  draft.profile.buffer_bytes = given * kKiB;
  if (given == kib) return;
  draft.remark({"Buffers", "", "", sized->line}, fmt::format("of {} KiB", kib),
               fmt::format("Tacho takes from 1 MiB to half of the machine's memory, so {} KiB", given));
}

void translate_file_size(const std::vector<const WprPart*>& collectors, ProfileDraft& draft) {
  const auto is_circular = [](const WprPart* collector) {
    const WprPart* size = part_of(*collector, "MaximumFileSize");
    return amount_of(size, 0) > 0 &&
           (size->attribute("FileMode").empty() || equal_ignoring_case(size->attribute("FileMode"), "Circular"));
  };
  const bool all_circular = std::ranges::all_of(collectors, is_circular);
  for (const WprPart* collector : collectors) {
    const WprPart* size = part_of(*collector, "MaximumFileSize");
    if (all_circular) {
      draft.profile.max_bytes = draft.profile.max_bytes.value_or(0) + amount_of(size, 0) * kMiB;
    } else if (amount_of(size, 0) > 0) {
      draft.remark(*size, "of " + collector->key,
                   is_circular(collector) ? "TACHO_MAX_SIZE would cap the other collectors too"
                                          : "TACHO_MAX_SIZE can only keep the newest events, as Circular does");
    }
  }
}

}  // namespace

void translate_sizes(const std::vector<const WprPart*>& collectors, ProfileDraft& draft) {
  translate_buffers(collectors, draft);
  if (!draft.profile.ring) translate_file_size(collectors, draft);
}

}  // namespace tacho
