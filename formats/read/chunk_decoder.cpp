#include "formats/read/chunk_decoder.hpp"

#include <zstd.h>

#include <algorithm>
#include <limits>

#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::uint64_t kMax32 = std::numeric_limits<std::uint32_t>::max();

bool read_anchors(ByteReader& in, std::vector<Anchor>& anchors) {
  std::array<std::uint64_t, 3> sums{};
  for (std::uint64_t left = in.varint(kMaxListed); left > 0 && in.ok(); --left) {
    for (std::uint64_t& sum : sums) sum += in.zigzag();
    const Anchor anchor{Ticks{sums[0]}, static_cast<Nanos>(sums[1]), static_cast<Nanos>(sums[2])};
    if (sums[0] > kMaxTime || sums[1] > kMaxTime || (!anchors.empty() && !Rate::joins(anchors.back(), anchor)))
      return false;
    anchors.push_back(anchor);
  }
  return in.ok();
}

bool read_segment(ByteReader in, const DecodedChunk& chunk, Segment& segment) {
  segment.stream = in.varint();
  segment.flags = static_cast<std::uint32_t>(in.varint());
  segment.tid = static_cast<std::uint32_t>(in.varint(kMax32));
  segment.os_name = in.string();
  segment.given_name = in.string();
  segment.first_index = in.varint(kMaxTime);
  segment.events = in.varint(kMaxChunkBytes);
  segment.start = static_cast<Nanos>(in.varint(kMaxTime));
  segment.first_tick = Ticks{in.varint(kMaxTime)};
  segment.step = in.varint(kMax32);
  const std::uint64_t offsets = in.varint(kMaxColumns);
  for (std::size_t column = kCodes; column < kCodes + offsets; ++column) {
    const std::uint64_t offset = in.varint(kMaxChunkBytes);
    if (column < kColumns) segment.offsets[column] = offset;
  }
  segment.depth = static_cast<std::uint32_t>(in.varint(kMaxDepth));
  for (std::uint64_t left = in.varint(segment.depth); left > 0 && in.ok(); --left) {
    const std::uint64_t site = in.varint();
    if (site >= chunk.sites.size() - 1 || chunk.briefs[site + 1].opens == 0) return false;
    segment.open.push_back(
        ListedScope{chunk.sites[site + 1], in.varint(), static_cast<Nanos>(in.varint(kMaxTime)), in.string()});
  }
  return in.ok() && offsets >= kColumns - kCodes;
}

}  // namespace

ChunkDecoder::ChunkDecoder(Vocabulary& vocabulary) : vocabulary_(vocabulary), zstd_(ZSTD_createDCtx(), ZSTD_freeDCtx) {
  if (!zstd_) throw std::bad_alloc();
}

bool ChunkDecoder::decompress(Bytes payload, Part part, DecodedChunk& chunk) {
  ByteReader in(payload);
  const std::uint64_t columns = in.varint(kMaxColumns);
  const std::size_t wanted = part == Part::directory ? kDirectory + 1 : std::size_t{kColumns};
  std::array<Bytes, kColumns> frames;
  std::array<std::size_t, kColumns> sizes{};
  for (std::size_t column = 0; column < wanted; ++column) {
    sizes[column] = in.varint(kMaxChunkBytes - chunk.footprint);
    frames[column] = in.entry();
    chunk.footprint += sizes[column];
  }
  if (!in.ok() || columns < kColumns) return false;

  chunk.memory.reset(new std::uint8_t[chunk.footprint]);
  std::uint8_t* to = chunk.memory.get();
  for (std::size_t column = 0; column < wanted; to += sizes[column++]) {
    const Bytes frame = frames[column];
    if (ZSTD_decompressDCtx(zstd_.get(), to, sizes[column], frame.data(), frame.size()) != sizes[column]) return false;
    chunk.columns[column] = {to, sizes[column]};
  }
  return true;
}

std::unique_ptr<DecodedChunk> ChunkDecoder::decode(Bytes payload, Part part) {
  auto chunk = std::make_unique<DecodedChunk>();
  if (!decompress(payload, part, *chunk)) return nullptr;

  ByteReader in(chunk->columns[kDirectory]);
  if (!read_anchors(in, chunk->anchors) || !vocabulary_.read_sites(in, chunk->sites, chunk->briefs)) return nullptr;

  // Segments that shared their codes could make a small chunk stand for any number of events.
  std::uint64_t events = 0;
  for (std::uint64_t left = in.varint(kMaxListed); left > 0; --left) {
    Segment& segment = chunk->segments.emplace_back();
    if (!read_segment(ByteReader(in.entry()), *chunk, segment)) return nullptr;
    events += segment.events;
    chunk->footprint += sizeof segment + segment.open.capacity() * sizeof(ListedScope);
  }
  chunk->footprint += chunk->anchors.size() * sizeof(Anchor) + chunk->sites.size() * sizeof(SiteKey);
  if (!in.ok() || (part == Part::everything && events > chunk->columns[kCodes].size())) return nullptr;
  return chunk;
}

}  // namespace tacho
