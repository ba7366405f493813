// An events chunk that is being made from a buffer's blocks, by SegmentEncoder::add_stream(). It serves the writer,
// assisting threads, crash dumps, snapshots, recovery and core files. It only reads the buffer, and trusts nothing in
// it: not even that a word is the same when it is read twice. It does not allocate, so a signal handler may use it.
// It is large: make it with Mapped.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "formats/buffer/anchor_line.hpp"
#include "formats/buffer/buffer.hpp"
#include "formats/buffer/stream_cursor.hpp"
#include "formats/site.hpp"
#include "formats/write/chunk_writer.hpp"
#include "formats/write/watcher.hpp"
#include "platform/mapping.hpp"

namespace tacho {

class ChunkEncoder {
 public:
  enum class Reach {
    sealed_blocks,
    everything,
    all_threads,  // also an empty segment for each idle thread, to show its name and open scopes
  };

  explicit ChunkEncoder(const Buffer& buffer, Watcher* watcher = nullptr);

  // False if the encoder could not get its memory.
  [[nodiscard]] bool usable() const { return writer_.usable(); }

  // Discards any unfinished chunk.
  void start_chunk();

  // Tells the watcher, if there is one, which scopes the cursor's stream has open.
  void report_open_scopes(Nanos as_of) const;

  [[nodiscard]] StreamCursor& cursor() { return cursor_; }
  [[nodiscard]] std::size_t segments() const { return writer_.segments(); }
  [[nodiscard]] bool empty() const { return segments() == 0; }
  [[nodiscard]] bool full() const;

  // How many events a chunk should have to be worth its list of sites.
  [[nodiscard]] std::size_t events_wanted() const {
    return std::clamp<std::size_t>(kEventsPerSite * writer_.sites(), kMinEvents, kMaxEvents);
  }

  // Valid until the next chunk is started. The sequence number is the caller's to set.
  std::optional<Chunk> finish_chunk();

  static constexpr std::size_t kMaxSegments = 4096;

 private:
  friend class SegmentEncoder;

  static constexpr std::size_t kEventsPerSite = 48;
  static constexpr std::size_t kMinEvents = 128 * 1024;
  static constexpr std::size_t kMaxEvents = 512 * 1024;
  static constexpr std::size_t kEventCapacity = kMaxEvents + kMaxText;
  static constexpr std::size_t kMaxSites = 28 * 1024;
  static constexpr std::size_t kSiteSlots = 65536;

  // A site as this chunk numbers it.
  struct ChunkSite {
    enum Traits : std::uint8_t {
      kOpens = 1,
      kNamed = 2,    // each event carries its own name
      kOwn = 4,      // it is one of Tacho's own sites
      kWatched = 8,  // reported to the watcher: a scope, a frame or a fiber's event
      kFrame = 16,
      kEndsStream = 32,
      kHasText = 64,
      kLonger = 128,  // it has fields, or its code needs an escape
    };
    SiteId id;
    std::uint16_t number;
    std::uint8_t traits;
    std::uint8_t field_count;
    const std::uint8_t* field_types;
  };

  static constexpr std::size_t slot_of(SiteId id) { return (id * 0x9e3779b1U) >> 16; }

  [[nodiscard]] const ChunkSite* listed_site(SiteId id) const {
    std::size_t slot = slot_of(id);
    while (site_slots_[slot].id != id && site_slots_[slot].id != 0) slot = (slot + 1) % kSiteSlots;
    return site_slots_[slot].id != 0 ? &site_slots_[slot] : nullptr;
  }

  // Lists the site in the chunk if it is new. Null if there is no such site or no room.
  const ChunkSite* site(SiteId id);
  [[nodiscard]] std::string_view site_name(SiteId id) const;
  [[nodiscard]] std::optional<std::string_view> watched_name(const StreamCursor::Scope& scope) const;
  [[nodiscard]] Nanos begin_of(const StreamCursor::Scope& scope) const;
  [[nodiscard]] std::size_t events_left() const;
  [[nodiscard]] std::size_t bytes_left() const;
  static ChunkWriter::Capacity capacity_for(const BufferLayout& layout);

  Buffer buffer_;
  Watcher* watcher_;
  SiteId fiber_leave_site_ = 0;
  SiteId fiber_end_site_ = 0;
  Mapping memory_;
  ChunkWriter writer_;

  SiteId skipped_end_site_ = 0;  // 0 until it has been listed
  Ticks first_tick_{};
  Ticks last_tick_{};

  AnchorLine line_;
  StreamCursor cursor_;
  std::array<ChunkSite, kSiteSlots> site_slots_;
  std::array<std::uint16_t, kSiteSlots / 2> used_slots_;
};

}  // namespace tacho
