#include "formats/write/chunk_encoder.hpp"

#define ZSTD_STATIC_LINKING_ONLY  // for a context in our own memory
#include <zstd.h>

#include <algorithm>

#include "formats/write/segment_encoder.hpp"

namespace tacho {
namespace {

// ZSTD_c_literalCompressionMode's "always", whose name differs between releases of zstd.
constexpr int kCompressLiterals = 1;

constexpr int kWindowLog = 17;
constexpr int kHashLog = 13;
constexpr std::size_t kZstdBytes = 2 << 20;

}  // namespace

ChunkEncoder::ChunkEncoder(const Buffer& buffer, Watcher* watcher) : buffer_(buffer), watcher_(watcher) {
  // A chunk that is not full takes one more event, site, list of open scopes or block of a collector.
  const std::size_t narrow = kMaxEvents + kMaxText;
  const std::size_t wide = round_up(buffer.layout().chunk_bytes + 2 * buffer.layout().max_event_bytes + narrow, 64);
  memory_ = Mapping::anonymous(kZstdBytes + 9 * narrow + 11 * wide);
  if (!memory_) return;

  std::span<std::uint8_t> rest = memory_.bytes().subspan(kZstdBytes);
  const auto take = [&rest](std::size_t size) {
    return ByteWriter(std::exchange(rest, rest.subspan(size)).first(size));
  };
  for (const Column column : {kCodes, kGapLow, kGapHigh, kLeafLow, kLeafHigh}) columns_[column] = take(narrow);
  for (const Column column : {kExtra, kValues, kText}) columns_[column] = take(wide);
  gaps_.begin = reinterpret_cast<std::uint16_t*>(take(2 * narrow).room().data());
  leaves_.begin = reinterpret_cast<std::uint16_t*>(take(2 * narrow).room().data());
  site_list_ = take(wide);
  segment_list_ = take(wide);
  scratch_ = take(wide);
  columns_[kDirectory] = take(2 * wide);
  payload_ = take(3 * wide);
  zstd_ = ZSTD_initStaticCCtx(memory_.data(), kZstdBytes);
}

void ChunkEncoder::start_chunk() {
  for (ByteWriter& column : columns_) column.rewind();
  gaps_.end = gaps_.begin;
  leaves_.end = leaves_.begin;
  site_list_.rewind();
  segment_list_.rewind();
  for (const std::uint16_t slot : std::span(used_slots_).first(sites_)) site_slots_[slot].id = 0;
  segments_ = sites_ = own_events_ = 0;
  first_tick_ = Ticks{kMaxTime};
  last_tick_ = Ticks{};
  first_time_ = kMaxTime;
  last_time_ = 0;
  line_.load(buffer_.header());
}

std::size_t ChunkEncoder::events_left() const {
  return events_wanted() - std::min(columns_[kCodes].size(), events_wanted());
}

std::size_t ChunkEncoder::bytes_left() const {
  const std::size_t size =
      3 * columns_[kCodes].size() + columns_[kExtra].size() + columns_[kValues].size() + columns_[kText].size();
  return buffer_.layout().chunk_bytes - std::min(size, buffer_.layout().chunk_bytes);
}

bool ChunkEncoder::full() const {
  return events_left() == 0 || bytes_left() == 0 || sites_ >= kMaxSites || segments_ >= kMaxSegments ||
         directory_size() >= buffer_.layout().chunk_bytes;
}

const ChunkEncoder::ChunkSite* ChunkEncoder::site(SiteId id) {
  if (const ChunkSite* listed = listed_site(id)) return listed;
  std::size_t slot = slot_of(id);
  while (site_slots_[slot].id != 0) slot = (slot + 1) % kSiteSlots;

  const Bytes entry = buffer_.site(id);
  ParsedSite parsed;
  if (id < kFirstSite || sites_ == used_slots_.size() || entry.size() > buffer_.layout().max_event_bytes ||
      !parsed.parse(entry)) {
    return nullptr;
  }
  const bool opens = (parsed->flags & kOpensScope) != 0;
  const bool named = (parsed->flags & kNamedByEvent) != 0;
  const bool frame = parsed->type == "frame";
  if (parsed->type == "fiber_leave") fiber_leave_site_ = id;
  if (parsed->type == "fiber_end") fiber_end_site_ = id;
  const bool fiber = id == fiber_leave_site_ || id == fiber_end_site_ || parsed->type == "fiber_enter";
  const bool watched =
      watcher_ != nullptr && (fiber || ((opens || frame) && (named || watcher_->watches(parsed->name))));
  const bool has_text = std::ranges::any_of(parsed->fields, [](const FieldDescription& field) {
    return storage_of(field.type) == FieldStorage::bytes || storage_of(field.type) == FieldStorage::pairs;
  });
  const bool longer = !parsed->fields.empty() || sites_ >= kEscape - 1;
  const int traits = (longer ? ChunkSite::kLonger : 0) | (has_text ? ChunkSite::kHasText : 0) |
                     (opens ? ChunkSite::kOpens : 0) | (named ? ChunkSite::kNamed : 0) |
                     ((parsed->flags & kOwnSite) != 0 ? ChunkSite::kOwn : 0) | (watched ? ChunkSite::kWatched : 0) |
                     (frame && watched ? ChunkSite::kFrame : 0) |
                     (parsed->type == kStreamEndSite.type ? ChunkSite::kEndsStream : 0);
  if (parsed->type == kSkippedEndSite.type) skipped_end_site_ = id;
  site_slots_[slot] = {.id = id,
                       .number = static_cast<std::uint16_t>(sites_),
                       .traits = static_cast<std::uint8_t>(traits),
                       .field_count = static_cast<std::uint8_t>(parsed->fields.size()),
                       .field_types = parsed.field_types().data()};
  used_slots_[sites_++] = static_cast<std::uint16_t>(slot);
  site_list_.string(as_text(entry));
  return &site_slots_[slot];
}

std::string_view ChunkEncoder::site_name(SiteId id) const {
  ParsedSite parsed;
  return parsed.parse(buffer_.site(id)) ? parsed->name : "";
}

bool ChunkEncoder::add(Reach reach) {
  for (;; reach = std::min(reach, Reach::everything)) {
    const SegmentEncoder::Stop stop = SegmentEncoder(*this).encode(reach);
    if (stop != SegmentEncoder::Stop::time_fell) return stop == SegmentEncoder::Stop::end;
  }
}

void ChunkEncoder::split(const Times& times, Column low) {
  const std::uint16_t* __restrict from = times.begin;
  std::uint8_t* __restrict lows = columns_[low].room().data();
  std::uint8_t* __restrict highs = columns_[low + 1].room().data();
  // Whole groups, which any compiler turns into vector code. The columns have room for the excess.
  constexpr std::size_t kGroup = 32;
  for (std::size_t group = 0, size = times.size(); group < size; group += kGroup) {
    for (std::size_t i = group; i < group + kGroup; ++i) {
      lows[i] = static_cast<std::uint8_t>(from[i]);
      highs[i] = static_cast<std::uint8_t>(from[i] >> 8);
    }
  }
  columns_[low].skip(times.size());
  columns_[low + 1].skip(times.size());
}

bool ChunkEncoder::compress(Column column, ByteWriter& out) {
  const Bytes plain = columns_[column].written();
  out.varint(plain.size());
  if (plain.empty()) {
    out.varint(0);
    return true;
  }

  // Times are noise, in which a match costs more than the bytes that it replaces: they want the entropy coder alone,
  // and a search that strides over them.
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

std::optional<Chunk> ChunkEncoder::finish_chunk() {
  ByteWriter& directory = columns_[kDirectory];
  if (first_tick_ <= last_tick_) {
    line_.load(buffer_.header());
    line_.write(first_tick_, last_tick_, directory);
    last_time_ = std::max(last_time_, line_.time_of(last_tick_ + 1));
  } else {
    directory.varint(0);
  }
  if (empty()) first_time_ = last_time_ = line_.time_of(line_.last_tick());
  directory.varint(sites_);
  directory.bytes(site_list_.written());
  directory.varint(segments_);
  directory.bytes(segment_list_.written());

  split(gaps_, kGapLow);
  split(leaves_, kLeafLow);
  payload_.rewind();
  payload_.varint(kColumns);
  for (std::size_t column = 0; column < kColumns; ++column) {
    if (!columns_[column].ok() || !compress(static_cast<Column>(column), payload_)) return std::nullopt;
  }
  if (!payload_.ok() || !site_list_.ok() || !segment_list_.ok()) return std::nullopt;

  Chunk chunk{.header = {.kind = ChunkKind::events,
                         .recording = buffer_.header().recording,
                         .first = first_time_,
                         .last = last_time_,
                         .events = static_cast<std::uint32_t>(columns_[kCodes].size() - own_events_)},
              .payload = payload_.written()};
  chunk.header.describe(chunk.payload);
  return chunk;
}

}  // namespace tacho
