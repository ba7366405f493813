#include "formats/write/chunk_writer.hpp"

#define ZSTD_STATIC_LINKING_ONLY  // for a context in our own memory
#include <zstd.h>

#include <algorithm>

#include "platform/mapping.hpp"

namespace tacho {
namespace {

// ZSTD_c_literalCompressionMode's "always", whose name differs between releases of zstd.
constexpr int kCompressLiterals = 1;

constexpr int kWindowLog = 17;
constexpr int kHashLog = 13;
// Looking for a match only at every few bytes halves the time for texts such as paths, which repeat long pieces. Prose
// comes out a tenth larger.
constexpr int kTextSearchStep = 4;
constexpr std::size_t kZstdBytes = 2 << 20;

// Times are split in whole groups of this many, which any compiler turns into vector code.
constexpr std::size_t kGroup = 64;

}  // namespace

std::size_t ChunkWriter::memory_needed(Capacity capacity) {
  return kZstdBytes + 9 * round_up(capacity.events, kGroup) + 11 * capacity.bytes;
}

ChunkWriter::ChunkWriter(std::span<std::uint8_t> memory, Capacity capacity) {
  if (memory.size() < memory_needed(capacity)) return;
  const auto take = [&memory](std::size_t size) { return std::exchange(memory, memory.subspan(size)).first(size); };
  const std::size_t events = round_up(capacity.events, kGroup);
  zstd_ = ZSTD_initStaticCCtx(take(kZstdBytes).data(), kZstdBytes);
  start_.gap = reinterpret_cast<std::uint16_t*>(take(2 * events).data());
  start_.leaf = reinterpret_cast<std::uint16_t*>(take(2 * events).data());
  for (const Column column : {kCodes, kGapLow, kGapHigh, kLeafLow, kLeafHigh})
    columns_[column] = ByteWriter(take(events));
  start_.code = columns_[kCodes].room().data();
  for (const Column column : {kExtra, kValues, kText}) columns_[column] = ByteWriter(take(capacity.bytes));
  site_list_ = ByteWriter(take(capacity.bytes));
  segment_list_ = ByteWriter(take(capacity.bytes));
  entry_ = ByteWriter(take(capacity.bytes));
  columns_[kDirectory] = ByteWriter(take(2 * capacity.bytes));
  payload_ = ByteWriter(take(3 * capacity.bytes));
  start_chunk();
}

void ChunkWriter::start_chunk() {
  for (ByteWriter& column : columns_) column.rewind();
  tail_ = start_;
  site_list_.rewind();
  segment_list_.rewind();
  segments_ = sites_ = own_events_ = 0;
  first_time_ = kMaxTime;
  last_time_ = 0;
}

void ChunkWriter::open_segment(std::uint32_t step, std::uint32_t depth, std::size_t listed) {
  divider_ = {1, std::countr_zero(step)};
  // Each round of Newton's method doubles the bits of the inverse that are right.
  for (int round = 0; round < 6; ++round) divider_.inverse *= 2 - divider_.inverse * (step >> divider_.twos);
  predictions_ = {};
  tail_.after_begin = false;
  events_before_ = events();

  const auto gaps = static_cast<std::size_t>(tail_.gap - start_.gap);
  const auto leaves = static_cast<std::size_t>(tail_.leaf - start_.leaf);
  const std::array<std::size_t, kColumns - kCodes> offsets = {
      events(), gaps, gaps, leaves, leaves, columns_[kExtra].size(), columns_[kValues].size(), columns_[kText].size()};
  entry_.rewind();
  entry_.varint(step);
  entry_.varint(offsets.size());
  for (const std::size_t offset : offsets) entry_.varint(offset);
  entry_.varint(depth);
  entry_.varint(listed);
}

void ChunkWriter::add_open_scope(std::size_t site, std::uint64_t index, Nanos begin, std::string_view name) {
  entry_.varint(site);
  entry_.varint(index);
  entry_.varint(static_cast<std::uint64_t>(begin));
  entry_.string(name);
}

void ChunkWriter::close_segment(const SegmentEntry& entry) {
  const std::size_t end_size = entry_.size();
  entry_.varint(entry.stream);
  entry_.varint(entry.flags);
  entry_.varint(entry.tid);
  entry_.string(entry.os_name);
  entry_.string(entry.given_name);
  entry_.varint(entry.first_index);
  entry_.varint(events() - events_before_);
  entry_.varint(static_cast<std::uint64_t>(entry.start));
  entry_.varint(count(entry.first_tick));

  // An entry that did not fit makes the list fail too.
  if (!entry_.ok()) segment_list_.skip(SIZE_MAX);
  segment_list_.varint(entry_.size());
  segment_list_.bytes(entry_.written().subspan(end_size));
  segment_list_.bytes(entry_.written().first(end_size));
  ++segments_;
  first_time_ = std::min(first_time_, entry.start);
  last_time_ = std::max(last_time_, entry.end);
}

std::uint64_t ChunkWriter::take_steps(std::uint64_t delta) {
  const std::uint64_t steps = std::min(divider_(delta), kMaxSteps);
  if (steps == kMaxSteps) columns_[kExtra].varint(delta);
  return steps;
}

void ChunkWriter::add_event(std::size_t site, bool opens_scope, std::uint64_t delta) {
  const std::uint8_t code = take_code(site);
  tail_.add_event(code, opens_scope, take_steps(delta));
}

void ChunkWriter::add_end(std::uint64_t delta) { tail_.add_end(take_steps(delta)); }

void ChunkWriter::split_times(std::span<const std::uint16_t> times, Column low) {
  const std::uint16_t* __restrict from = times.data();
  std::uint8_t* __restrict lows = columns_[low].room().data();
  std::uint8_t* __restrict highs = columns_[low + 1].room().data();
  for (std::size_t group = 0, size = times.size(); group < size; group += kGroup) {
    for (std::size_t i = group; i < group + kGroup; ++i) {
      lows[i] = static_cast<std::uint8_t>(from[i]);
      highs[i] = static_cast<std::uint8_t>(from[i] >> 8);
    }
  }
  columns_[low].skip(times.size());
  columns_[low + 1].skip(times.size());
}

bool ChunkWriter::compress(Column column) {
  ByteWriter& out = payload_;
  const Bytes plain = columns_[column].written();
  out.varint(plain.size());
  if (plain.empty()) {
    out.varint(0);
    return true;
  }

  // Times are nearly random, so a match costs more than the bytes that it replaces. They need only zstd's entropy
  // coder, so the parameters below make its search for matches skip over them.
  const auto is_mostly_zero = [plain] {
    const Bytes sample = plain.last(std::min<std::size_t>(plain.size(), 2048));
    return static_cast<std::size_t>(std::ranges::count(sample, 0)) > sample.size() - sample.size() / 32;
  };
  const bool times = column >= kGapLow && column <= kLeafHigh && !is_mostly_zero();
  ZSTD_CCtx_reset(zstd_, ZSTD_reset_session_and_parameters);
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_compressionLevel, 1);
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_windowLog, kWindowLog);
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_hashLog, times ? ZSTD_HASHLOG_MIN : kHashLog);
  ZSTD_CCtx_setParameter(zstd_, ZSTD_c_literalCompressionMode, kCompressLiterals);
  if (column == kText) ZSTD_CCtx_setParameter(zstd_, ZSTD_c_targetLength, kTextSearchStep);
  if (times) {
    ZSTD_CCtx_setParameter(zstd_, ZSTD_c_minMatch, ZSTD_MINMATCH_MAX);
    ZSTD_CCtx_setParameter(zstd_, ZSTD_c_targetLength, ZSTD_TARGETLENGTH_MAX);
  }

  if (out.room().size() < kMaxVarint) return false;
  const std::span<std::uint8_t> room = out.room().subspan(kMaxVarint);
  const std::size_t size = ZSTD_compress2(zstd_, room.data(), room.size(), plain.data(), plain.size());
  if (ZSTD_isError(size) != 0) return false;
  out.varint(size);
  std::memmove(out.room().data(), room.data(), size);
  out.skip(size);
  return true;
}

std::optional<Chunk> ChunkWriter::finish_chunk(std::span<const Anchor> anchors) {
  ByteWriter& directory = columns_[kDirectory];
  directory.varint(anchors.size());
  for (Anchor previous; const Anchor& anchor : anchors) {
    directory.zigzag(anchor.tick - previous.tick);
    directory.zigzag(static_cast<std::uint64_t>(anchor.time) - static_cast<std::uint64_t>(previous.time));
    directory.zigzag(static_cast<std::uint64_t>(anchor.wall) - static_cast<std::uint64_t>(previous.wall));
    previous = anchor;
  }
  directory.varint(sites_);
  directory.bytes(site_list_.written());
  directory.varint(segments_);
  directory.bytes(segment_list_.written());
  if (!site_list_.ok() || !segment_list_.ok() || std::max(sites_, segments_) > kMaxListed ||
      directory.size() + event_bytes() > kMaxChunkBytes) {
    return std::nullopt;
  }

  columns_[kCodes].skip(events());
  split_times({start_.gap, tail_.gap}, kGapLow);
  split_times({start_.leaf, tail_.leaf}, kLeafLow);
  payload_.rewind();
  payload_.varint(kColumns);
  for (std::size_t column = 0; column < kColumns; ++column) {
    if (!columns_[column].ok() || !compress(static_cast<Column>(column))) return std::nullopt;
  }
  if (!payload_.ok() || payload_.size() > kMaxChunkBytes) return std::nullopt;

  Chunk chunk{.header = {.kind = ChunkKind::events,
                         .first = first_time_,
                         .last = last_time_,
                         .events = static_cast<std::uint32_t>(events() - own_events_)},
              .payload = payload_.written()};
  chunk.header.describe(chunk.payload);
  return chunk;
}

}  // namespace tacho
