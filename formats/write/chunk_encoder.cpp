#include "formats/write/chunk_encoder.hpp"

#include <algorithm>

namespace tacho {

// Leaves room past the limit of full() for one more event, site, list of open scopes or collector's block.
ChunkWriter::Capacity ChunkEncoder::capacity_for(const BufferLayout& layout) {
  return {kEventCapacity, layout.chunk_bytes + 2 * layout.max_event_bytes + kEventCapacity};
}

ChunkEncoder::ChunkEncoder(const Buffer& buffer, Watcher* watcher)
    : buffer_(buffer),
      watcher_(watcher),
      memory_(Mapping::anonymous(ChunkWriter::memory_needed(capacity_for(buffer.layout())))),
      writer_(memory_.bytes(), capacity_for(buffer.layout())) {}

void ChunkEncoder::start_chunk() {
  for (const std::uint16_t slot : std::span(used_slots_).first(writer_.sites())) site_slots_[slot].id = 0;
  writer_.start_chunk();
  first_tick_ = Ticks{kMaxTime};
  last_tick_ = Ticks{};
  line_.load(buffer_.header());
}

std::size_t ChunkEncoder::events_left() const { return events_wanted() - std::min(writer_.events(), events_wanted()); }

std::size_t ChunkEncoder::bytes_left() const {
  return buffer_.layout().chunk_bytes - std::min(writer_.event_bytes(), buffer_.layout().chunk_bytes);
}

bool ChunkEncoder::full() const {
  return events_left() == 0 || bytes_left() == 0 || writer_.sites() >= kMaxSites || segments() >= kMaxSegments ||
         writer_.directory_bytes() >= buffer_.layout().chunk_bytes;
}

const ChunkEncoder::ChunkSite* ChunkEncoder::site(SiteId id) {
  if (const ChunkSite* listed = listed_site(id)) return listed;
  std::size_t slot = slot_of(id);
  while (site_slots_[slot].id != 0) slot = (slot + 1) % kSiteSlots;

  const Bytes entry = buffer_.site(id);
  ParsedSite parsed;
  if (id < kFirstSite || writer_.sites() == used_slots_.size() || entry.size() > buffer_.layout().max_event_bytes ||
      !parsed.parse(entry)) {
    return nullptr;
  }
  const bool opens = (parsed->flags & kOpensScope) != 0;
  const bool named = (parsed->flags & kNamedByEvent) != 0;
  const bool frame = parsed->type == "frame" || parsed->type == "frame_end";
  if (parsed->type == "fiber_leave") fiber_leave_site_ = id;
  if (parsed->type == "fiber_end") fiber_end_site_ = id;
  const bool fiber = id == fiber_leave_site_ || id == fiber_end_site_ || parsed->type == "fiber_enter";
  const bool watched =
      watcher_ != nullptr && (fiber || ((opens || frame) && (named || watcher_->watches(parsed->name))));
  const bool longer = !parsed->fields.empty() || writer_.sites() >= ChunkWriter::kShortCodes;
  const int traits = (longer ? ChunkSite::kLonger : 0) | (parsed.has_text() ? ChunkSite::kHasText : 0) |
                     (opens ? ChunkSite::kOpens : 0) | (named ? ChunkSite::kNamed : 0) |
                     ((parsed->flags & kOwnSite) != 0 ? ChunkSite::kOwn : 0) | (watched ? ChunkSite::kWatched : 0) |
                     (frame && watched ? ChunkSite::kFrame : 0) |
                     (parsed->type == kStreamEndSite.type ? ChunkSite::kEndsStream : 0);
  if (parsed->type == kSkippedEndSite.type) skipped_end_site_ = id;
  site_slots_[slot] = {.id = id,
                       .number = static_cast<std::uint16_t>(writer_.add_site(entry)),
                       .traits = static_cast<std::uint8_t>(traits),
                       .field_count = static_cast<std::uint8_t>(parsed->fields.size()),
                       .field_types = parsed.field_types().data()};
  used_slots_[site_slots_[slot].number] = static_cast<std::uint16_t>(slot);
  return &site_slots_[slot];
}

std::string_view ChunkEncoder::site_name(SiteId id) const {
  ParsedSite parsed;
  return parsed.parse(buffer_.site(id)) ? parsed->name : "";
}

std::optional<Chunk> ChunkEncoder::finish_chunk() {
  const bool has_ticks = first_tick_ <= last_tick_;
  if (has_ticks) line_.load(buffer_.header());
  std::optional<Chunk> chunk =
      writer_.finish_chunk(has_ticks ? line_.enclosing(first_tick_, last_tick_) : std::span<const Anchor>());
  if (!chunk) return chunk;
  ChunkHeader& header = chunk->header;
  header.recording = buffer_.header().recording;
  if (has_ticks) header.last = std::max(header.last, line_.time_of(last_tick_ + 1));
  if (empty()) header.first = header.last = line_.time_of(line_.last_tick());
  return chunk;
}

}  // namespace tacho
