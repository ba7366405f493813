#include "formats/read/chunk_directory.hpp"

#include <zstd.h>

#include <algorithm>
#include <memory>

#include "formats/read/scratch.hpp"
#include "formats/read/vocabulary.hpp"
#include "formats/site.hpp"

namespace tacho {
namespace {

constexpr std::uint64_t kMax32 = std::numeric_limits<std::uint32_t>::max();

ChunkSite describe(std::string_view entry, const ParsedSite& parsed) {
  const SiteKind kind = kind_of(parsed);
  const bool opens = kind.type == EventType::begin;
  const bool named = (parsed->flags & kNamedByEvent) != 0;
  const bool about_thread = (parsed->flags & kAboutThread) != 0;
  const bool has_tid = !parsed->fields.empty() && storage_of(parsed->fields[0].type) == FieldStorage::integer &&
                       (about_thread || (!is_program_event(kind.type) && parsed->fields[0].name == "tid"));
  return {.entry = entry,
          .hash = Interner::hash_of(entry),
          .field_types = parsed.field_types(),
          .type = kind.type,
          .name_hash = static_cast<std::uint16_t>(Interner::hash_of(parsed->name)),
          .named_by_event = named,
          .is_plain = opens && !kind.has_id && !about_thread && (parsed->flags & kOwnSite) == 0 &&
                      parsed->category != kIdleCategory,
          .is_about_tid = has_tid,
          .needs_text = named || (parsed.has_text() && (!opens || kind.has_id)),
          .renames_to = kind.form == EventForm::rename ? std::optional(parsed->name) : std::nullopt,
          .has_id = kind.has_id};
}

}  // namespace

bool ChunkDirectory::find_columns(Bytes payload) {
  ByteReader columns(payload);
  if (columns.varint(kMaxColumns) < kColumns) return false;
  std::array<std::size_t, kColumns> sizes{};
  plain_size_ = 0;
  for (std::size_t column = 0; column < kColumns; ++column) {
    plain_size_ += sizes[column] = columns.varint(kMaxChunkBytes - plain_size_);
    frames_[column] = columns.entry();
  }
  if (!columns.ok()) return false;
  if (memory_.size() < plain_size_) memory_.resize(plain_size_);
  for (std::size_t column = 0, offset = 0; column < kColumns; offset += sizes[column++])
    columns_[column] = std::span(memory_).subspan(offset, sizes[column]);
  return decompress(kDirectory);
}

bool ChunkDirectory::read_only_anchors(Bytes payload) {
  if (!find_columns(payload)) return false;
  ByteReader in(columns_[kDirectory]);
  return read_anchors(in);
}

bool ChunkDirectory::read(Bytes payload) {
  if (!find_columns(payload)) return false;
  ByteReader in(columns_[kDirectory]);
  if (!read_anchors(in) || !read_sites(in)) return false;
  segments.clear();
  std::uint64_t events = 0;
  for (std::uint64_t left = in.varint(kMaxListed); left > 0; --left) {
    if (!read_segment(ByteReader(in.entry()), segments.emplace_back())) return false;
    events += segments.back().events;
  }
  // Segments that shared their codes could make a small chunk stand for any number of events.
  return in.ok() && events <= columns_[kCodes].size();
}

bool ChunkDirectory::decompress(Column column) {
  struct Decompressor {
    std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> context{ZSTD_createDCtx(), ZSTD_freeDCtx};
  };
  Scratch<Decompressor> zstd;
  if (!zstd->context) throw std::bad_alloc();
  const std::span<std::uint8_t> plain = columns_[column];
  const Bytes frame = frames_[column];
  return ZSTD_decompressDCtx(zstd->context.get(), plain.data(), plain.size(), frame.data(), frame.size()) ==
         plain.size();
}

bool ChunkDirectory::read_anchors(ByteReader& in) {
  anchors.clear();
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

bool ChunkDirectory::read_sites(ByteReader& in) {
  sites.assign(1, {});
  ParsedSite parsed;
  for (std::uint64_t left = in.varint(kMaxListed); left > 0; --left) {
    const Bytes entry = in.entry();
    if (!parsed.parse(entry)) return false;
    sites.push_back(describe(as_text(entry), parsed));
  }
  return true;
}

bool ChunkDirectory::read_segment(ByteReader in, Segment& segment) const {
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
    const auto code = static_cast<std::uint32_t>(in.varint(kMaxListed) + 1);
    if (code >= sites.size() || sites[code].type != EventType::begin) return false;
    segment.open.push_back(
        ListedScope{nullptr, in.varint(), static_cast<Nanos>(in.varint(kMaxTime)), in.string(), code});
  }
  return in.ok() && offsets >= kColumns - kCodes;
}

}  // namespace tacho
