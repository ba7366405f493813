#include "formats/buffer/buffer.hpp"

#include <algorithm>
#include <bit>

#include "formats/bytes.hpp"
#include "platform/compiler.hpp"
#include "platform/mapping.hpp"

namespace tacho {

std::size_t StreamSlot::valid_checkpoint(std::uint64_t chunks) const {
  const std::uint64_t first = checkpoints[0].chunks;
  const std::uint64_t second = checkpoints[1].chunks;
  return second <= chunks && (first > chunks || second > first) ? 1 : 0;
}

void StreamSlot::set_name(std::string_view text) {
  std::array<std::uint64_t, 2> words{};
  text.copy(reinterpret_cast<char*>(words.data()), sizeof words);
  name[0] = words[0];
  name[1] = words[1];
}

BufferLayout::BufferLayout(std::size_t pool_bytes, std::size_t history_bytes, std::uint64_t max_trace_bytes)
    : units(pool_bytes / kUnitBytes),
      history_bytes(history_bytes),
      max_trace_bytes(max_trace_bytes),
      stream_map(round_up(sizeof(BufferHeader), 64)),
      pool(round_up(stream_map + round_up(units, 64) / 8, kPage)),
      history(pool + round_up(pool_bytes, kPage)),
      about(history + round_up(history_bytes, kPage)),
      ledger(about + 2 * kAboutBytes),
      crash(ledger + kLedgerBytes),
      spare(crash + kCrashBytes),
      sites(spare + kPage),
      size(sites + kSitesBytes),
      chunk_bytes(std::min<std::size_t>({history_bytes / 8, 1536 << 10, (max_trace_bytes - 1) / 3 + 1})),
      max_event_bytes(std::min<std::size_t>({history_bytes / 4, pool_bytes / 3, 1200 << 10})) {}

std::optional<Buffer> Buffer::in(std::span<std::uint8_t> memory) {
  if (memory.size() < sizeof(BufferHeader)) return std::nullopt;
  const auto& header = *reinterpret_cast<const BufferHeader*>(memory.data());
  if (header.signature != BufferHeader::kSignature) return std::nullopt;
  const std::uint64_t pool = header.pool_bytes;
  const std::uint64_t history = header.history_bytes;
  if (std::max(pool, history) > BufferLayout::kMaxBytes || std::min(pool, history) < kUnitBytes) return std::nullopt;
  const BufferLayout layout(pool, history, header.max_trace_bytes);
  if (memory.size() < layout.sites) return std::nullopt;
  return Buffer(memory, layout);
}

Buffer Buffer::create(std::span<std::uint8_t> memory, const BufferLayout& layout) {
  const Buffer buffer(memory, layout);
  buffer.header().pool_bytes = layout.units * kUnitBytes;
  buffer.header().history_bytes = layout.history_bytes;
  buffer.header().max_trace_bytes = layout.max_trace_bytes;
  buffer.header().tick_step = 1;
  buffer.header().sites_size = kFirstSite * kSiteStep;
  return buffer;
}

std::span<std::uint8_t> Buffer::units(Unit first, std::size_t count) const {
  if (first == 0 || first >= layout_.units || count > layout_.units - first) return {};
  return memory_.subspan(layout_.pool + first * kUnitBytes, count * kUnitBytes);
}

std::atomic<std::uint64_t>& Buffer::map_word(Unit unit) const {
  return reinterpret_cast<std::atomic<std::uint64_t>*>(memory_.data() + layout_.stream_map)[unit / 64];
}

void Buffer::mark_stream(Unit unit, bool present) const {
  if (present) {
    map_word(unit) |= 1ULL << unit % 64;
  } else {
    map_word(unit) &= ~(1ULL << unit % 64);
  }
}

bool Buffer::is_stream(Unit unit) const { return (map_word(unit) >> unit % 64 & 1) != 0; }

Unit Buffer::stream_after(Unit unit) const {
  for (++unit; unit < layout_.units; unit = (unit | 63) + 1) {
    if (const std::uint64_t bits = map_word(unit) >> unit % 64; bits != 0) {
      unit += static_cast<Unit>(std::countr_zero(bits));
      return unit < layout_.units ? unit : 0;
    }
  }
  return 0;
}

Bytes Buffer::site(SiteId id) const {
  const std::size_t size = std::min<std::size_t>(header().sites_size, memory_.size() - layout_.sites);
  ByteReader in(memory_.subspan(layout_.sites, size));
  in.bytes(std::size_t{id} * kSiteStep);
  return in.bytes(in.fixed<std::uint32_t>());
}

std::size_t Buffer::sites_size_with(std::size_t entry_size) const {
  return header().sites_size + round_up(sizeof(std::uint32_t) + entry_size, kSiteStep);
}

SiteId Buffer::add_site(Bytes entry) const {
  const std::size_t offset = header().sites_size;
  ByteWriter out(memory_.subspan(layout_.sites + offset));
  out.fixed(static_cast<std::uint32_t>(entry.size()));
  out.bytes(entry);
  header().sites_size = sites_size_with(entry.size());
  return static_cast<SiteId>(offset / kSiteStep);
}

void Buffer::add_anchor(const Anchor& anchor) const {
  const std::uint64_t count = header().anchor_count;
  for (SharedAnchor* to : {&header().anchors[count % BufferHeader::kAnchors], &header().first_anchor}) {
    to->tick = anchor.tick;
    to->time = anchor.time;
    to->wall = anchor.wall;
    if (count != 0) break;
  }
  header().anchor_count = count + 1;
}

TACHO_RACES_ON_PURPOSE void copy_unsynchronised(Bytes from, std::uint8_t* to) {
  const volatile std::uint8_t* source = from.data();
  for (std::size_t i = 0; i < from.size(); ++i) to[i] = source[i];
}

}  // namespace tacho
