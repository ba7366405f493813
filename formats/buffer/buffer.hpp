// The memory of a recording, laid out so that it can be read at any instant by another process, or after a kill.
//
//   | header | stream map | pool | history | about x 2 | ledger | crash note | spare page | sites |
//
// Threads append records (formats/buffer/records.hpp) to chains of blocks in the pool. An encoder turns them into a
// chunk and *commits* it to the history, a ring of chunks. From there the chunks go to the file. So each event is in
// exactly one of:
//
//   the file, up to FileProgress::file_size      written by whoever holds the output
//   the history, from FileProgress::history      written by whoever commits
//   a block, after its stream's checkpoint       written by its thread alone
//
// Each of those boundaries moves by one store. What moves with it is kept twice: the idle copy is filled in first, and
// the store makes it the valid one. Space is used again only after the store. A reader therefore needs no lock, and a
// kill leaves nothing half done.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <optional>
#include <span>

#include "formats/buffer/records.hpp"
#include "formats/time.hpp"
#include "platform/file.hpp"

namespace tacho {

// The pool is handed out in runs of units. Unit 0 is never used, and means none.
using Unit = std::uint32_t;
constexpr std::size_t kUnitBytes = 1024;

struct Block {
  // The value of `next` in the last block of a thread that has ended.
  static constexpr Unit kLast = ~Unit{0};

  // The words written and the scopes open after them, in one word so that one store commits both.
  struct State {
    std::uint64_t bits;
    [[nodiscard]] constexpr std::uint32_t used() const { return static_cast<std::uint32_t>(bits); }
    [[nodiscard]] constexpr std::uint32_t depth() const { return static_cast<std::uint32_t>(bits >> 32); }
    [[nodiscard]] constexpr State after(std::size_t words, std::int64_t scopes) const {
      return {bits + words + (static_cast<std::uint64_t>(scopes) << 32)};
    }
  };

  std::atomic<std::uint64_t> state;  // publishes the records
  std::atomic<Unit> next;            // publishes `sealed_used` and the next block; the block is then sealed
  std::uint32_t sealed_used;         // a write that a signal handler interrupted may land past this, and is ignored
  std::uint32_t units;
  std::atomic<std::uint32_t> holders;  // starts at 2: the block's thread, and an encoder
  std::atomic<Nanos> last_event;       // a hint for the stall collector, a fraction of a millisecond early at most

  [[nodiscard]] Word* words() { return reinterpret_cast<Word*>(this + 1); }
  [[nodiscard]] const Word* words() const { return reinterpret_cast<const Word*>(this + 1); }
  static constexpr std::size_t capacity(std::size_t units) {
    return (units * kUnitBytes - sizeof(Block)) / sizeof(Word);
  }
};

// How far a stream has been turned into chunks, and what an encoder needs to go on from there.
struct StreamPosition {
  Unit block;
  std::uint32_t word;
  std::uint64_t index;  // of the next event
  Ticks base;
  Ticks last_tick;
  Nanos last_time;
  Nanos last_start;  // of the last segment
  std::uint32_t depth;
};

struct Checkpoint {
  static constexpr std::uint64_t kUncommitted = ~0ULL;

  std::atomic<std::uint64_t> chunks;  // the checkpoint is valid once BufferHeader::chunks reaches this
  StreamPosition position;
  Unit spill;  // holds the details instead of `inline_details`
  std::uint32_t spill_units;
  std::uint32_t details_size;
  std::array<std::uint8_t, 400> inline_details;  // the thread's name and open scopes: see StreamCursor
};

struct StreamSlot {
  std::uint64_t id;
  std::uint32_t tid;
  std::uint32_t flags;                             // SegmentFlags
  std::array<std::atomic<std::uint64_t>, 2> name;  // the OS's name; a torn read affects one segment
  std::array<Checkpoint, 2> checkpoints;

  [[nodiscard]] std::size_t valid_checkpoint(std::uint64_t chunks) const;
  // The stream's first block that has not been wholly encoded once this many chunks are committed.
  [[nodiscard]] Unit first_block(std::uint64_t chunks) const {
    return checkpoints[valid_checkpoint(chunks)].position.block;
  }
  void set_name(std::string_view text);
};
static_assert(sizeof(StreamSlot) <= kUnitBytes);

struct SharedAnchor {
  std::atomic<Ticks> tick;
  std::atomic<Nanos> time;
  std::atomic<Nanos> wall;

  [[nodiscard]] Anchor load() const { return {tick.load(), time.load(), wall.load()}; }
};

// A value with one writer at a time, which a kill never leaves torn. A live reader retries if the version moves.
template <class T>
struct Versioned {
  std::atomic<std::uint64_t> version;  // publishes the copy that its low bit picks
  std::array<std::array<std::atomic<std::uint64_t>, sizeof(T) / 8>, 2> copies;

  void store(const T& value) {
    const auto words = std::bit_cast<std::array<std::uint64_t, sizeof(T) / 8>>(value);
    for (std::size_t i = 0; i < words.size(); ++i) copies[(version + 1) & 1][i] = words[i];
    ++version;
  }
  [[nodiscard]] T load() const {
    std::array<std::uint64_t, sizeof(T) / 8> words{};
    std::uint64_t seen = 0;
    do {
      seen = version;
      for (std::size_t i = 0; i < words.size(); ++i) words[i] = copies[seen & 1][i];
    } while (version != seen);
    return std::bit_cast<T>(words);
  }
};

struct FileProgress {
  std::uint64_t history = 0;  // the position up to which chunks are in the file
  std::uint64_t first_sequence = 0;
  std::uint64_t next_sequence = 0;
  std::uint64_t file_size = 0;
  std::uint64_t inode = 0;
};

struct BufferHeader {
  static constexpr std::uint64_t kSignature = 0x3142'4f48'4341'5489;  // ends in the layout's version
  static constexpr std::size_t kAnchors = 512;

  std::atomic<std::uint64_t> signature;  // publishes the constants below
  std::uint64_t pool_bytes;
  std::uint64_t history_bytes;
  std::uint64_t recording;
  std::uint64_t process;          // the pid namespace, which tells apart processes with the same pid
  std::uint64_t mounts;           // the mount namespace in which `trace_path` is valid
  std::uint64_t max_trace_bytes;  // for one file; 0 if there is no cap
  std::uint64_t max_size;         // TACHO_MAX_SIZE, for all traces that match `family`
  std::array<char, 256> family;   // the trace's file name, with kAnyNumber for the pid and the time
  std::uint32_t tick_step;        // the counter moves in multiples of this
  std::uint32_t file_mode;
  std::array<char, 4096> trace_path;  // empty if the output is no regular file

  std::atomic<std::uint32_t> useless;  // 1 if the trace is finished, or the file no longer holds the whole buffer
  std::atomic<std::uint64_t> lost;
  std::atomic<std::uint64_t> sites_size;  // publishes the sites

  std::atomic<std::uint64_t> chunks;                // the commit: publishes a chunk, its checkpoints and a head
  std::array<std::atomic<std::uint64_t>, 2> heads;  // of the history, picked by the low bit of `chunks`
  std::atomic<std::uint64_t> tail;                  // moves before the oldest chunk is overwritten
  Versioned<FileProgress> file;

  std::atomic<std::uint64_t> about_version;  // publishes the copy that its low bit picks
  std::array<std::atomic<std::uint32_t>, 2> about_sizes;
  std::atomic<std::uint32_t> crash_size;  // publishes the crash note; 0 again if the program recovers

  std::atomic<Nanos> seen_alive;          // when the writer last worked, or 0; gives a hang before a kill its length
  std::atomic<Nanos> paused_since;        // 0 while it records
  std::atomic<std::uint32_t> has_ledger;  // the ledger has storage, and the kernel may hold records of the recording

  // Written by other processes and other copies of the library.
  std::atomic<std::uint32_t> has_other_recorder;
  std::atomic<std::uint32_t> hold;          // 1 while a reader asks the recorder to delay its commits
  std::atomic<std::uint32_t> pause_wanted;  // 1 or 0
  std::atomic<std::uint32_t> paused;        // the recorder's answer

  SharedAnchor first_anchor;
  std::atomic<std::uint64_t> anchor_count;  // publishes the anchors, of which the newest are kept
  std::array<SharedAnchor, kAnchors> anchors;
};

// The offsets of the buffer's parts. Each part from the pool on starts on a page.
struct BufferLayout {
  static constexpr std::size_t kPage = 64 * 1024;
  static constexpr std::size_t kAboutBytes = 512 * 1024;
  static constexpr std::size_t kLedgerBytes = 1536 * 1024;
  static constexpr std::size_t kCrashBytes = 64 * 1024;
  static constexpr std::size_t kSitesBytes = 64 << 20;
  static constexpr std::uint64_t kMaxBytes = 64ULL << 30;

  BufferLayout() = default;
  BufferLayout(std::size_t pool_bytes, std::size_t history_bytes, std::uint64_t max_trace_bytes = 0);

  std::size_t units = 0;
  std::size_t history_bytes = 0;
  std::uint64_t max_trace_bytes = 0;
  std::size_t stream_map = 0, pool = 0, history = 0, about = 0, ledger = 0, crash = 0, spare = 0, sites = 0, size = 0;

  std::size_t chunk_bytes = 0;      // a chunk is full when its events, or its directory, take this much
  std::size_t max_event_bytes = 0;  // an event or site that is larger might not fit the history
};

// Bounds-checked access to a buffer, which may be damaged or changing. Like a const pointer, a const Buffer still lets
// its memory be changed.
class Buffer {
 public:
  Buffer() = default;

  // Returns nothing unless `memory` starts with a buffer of this release. `memory` may end anywhere in the sites.
  static std::optional<Buffer> in(std::span<std::uint8_t> memory);

  // Lays out zeroed memory of layout.size bytes, and leaves the signature to the caller.
  static Buffer create(std::span<std::uint8_t> memory, const BufferLayout& layout);

  [[nodiscard]] BufferHeader& header() const { return *reinterpret_cast<BufferHeader*>(memory_.data()); }
  [[nodiscard]] const BufferLayout& layout() const { return layout_; }
  [[nodiscard]] std::span<std::uint8_t> memory() const { return memory_; }

  // Empty or null where the run is not inside the pool.
  [[nodiscard]] std::span<std::uint8_t> units(Unit first, std::size_t count) const;
  [[nodiscard]] Block* block(Unit unit) const { return reinterpret_cast<Block*>(units(unit, 1).data()); }
  [[nodiscard]] StreamSlot* stream(Unit unit) const { return reinterpret_cast<StreamSlot*>(units(unit, 1).data()); }

  // A bitmap with one bit for each unit marks the stream slots, and publishes them.
  void mark_stream(Unit unit, bool present) const;
  [[nodiscard]] bool is_stream(Unit unit) const;
  // The first stream after `unit`; 0 at the end.
  [[nodiscard]] Unit stream_after(Unit unit) const;

  // Each site is stored as a 4-byte size and an entry, padded to 4 bytes. A site's id is its offset / kSiteStep.
  static constexpr std::size_t kSiteStep = 4;
  [[nodiscard]] Bytes site(SiteId id) const;
  // The size of the sites once an entry of this size is added.
  [[nodiscard]] std::size_t sites_size_with(std::size_t entry_size) const;
  // Only one thread at a time may call this. The caller must have checked that the entry fits.
  [[nodiscard]] SiteId add_site(Bytes entry) const;

  [[nodiscard]] std::span<std::uint8_t> history() const {
    return memory_.subspan(layout_.history, layout_.history_bytes);
  }
  [[nodiscard]] std::span<std::uint8_t> about(std::uint64_t version) const {
    return memory_.subspan(layout_.about + (version & 1) * BufferLayout::kAboutBytes, BufferLayout::kAboutBytes);
  }
  // What a collector needs to read the kernel's records, also after a kill.
  [[nodiscard]] std::span<std::uint8_t> ledger() const {
    return memory_.subspan(layout_.ledger, BufferLayout::kLedgerBytes);
  }
  [[nodiscard]] std::span<std::uint8_t> crash() const {
    return memory_.subspan(layout_.crash, BufferLayout::kCrashBytes);
  }

  // Only one thread at a time may call this.
  void add_anchor(const Anchor& anchor) const;

 private:
  Buffer(std::span<std::uint8_t> memory, const BufferLayout& layout) : memory_(memory), layout_(layout) {}
  [[nodiscard]] std::atomic<std::uint64_t>& map_word(Unit unit) const;

  std::span<std::uint8_t> memory_;
  BufferLayout layout_;
};

// Copies memory that another thread may be overwriting. The caller must check afterwards whether that happened.
void copy_unsynchronised(Bytes from, std::uint8_t* to);

}  // namespace tacho
