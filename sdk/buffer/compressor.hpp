// Moves events from the streams' blocks to the history, and frees the blocks.
//
// The writer does it, and so does a recording thread that finds no free block; each uses an encoder from a fixed pool.
// A queue tells them which streams have sealed blocks. The queue is only a hint: a scan of every stream finds whatever
// it missed. Call all of this with signals blocked.
//
// Lock order: an encoder, then stream claims, then the commit lock, then Storage's.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>

#include "formats/write/chunk_encoder.hpp"
#include "sdk/buffer/pool.hpp"
#include "sdk/buffer/timeline.hpp"

namespace tacho {

class BlockQueue;

// Takes finished chunks out of the history, so that the compressor has room for more.
class HistoryConsumer {
 public:
  // Returns false if the output has failed, so that waiting for room is of no use.
  virtual bool drain_history() = 0;

 protected:
  ~HistoryConsumer() = default;
};

class Compressor {
  struct EncoderSlot;

 public:
  Compressor(Storage& storage, Pool& pool, TickTimeline& timeline, EventCount& progress);
  ~Compressor();

  // `keep_from` is the position of the first chunk that the history may not overwrite. False if there is no memory.
  bool create(const std::atomic<std::uint64_t>& keep_from, Watcher* watcher);

  // A stream calls count_sealed() just before it seals a block, and announce() just after.
  void count_sealed(std::size_t units) { sealed_units_ += static_cast<std::ptrdiff_t>(units); }
  void announce(Unit stream);

  // Whether the sealed blocks would fill a chunk.
  [[nodiscard]] bool due() const { return sealed_units_ >= threshold_; }

  [[nodiscard]] bool has_sealed_blocks() const { return sealed_units_ > 0; }

  // Under TACHO_MAX_SIZE, the sealed blocks may hold no more than a recovery could add to one file.
  [[nodiscard]] bool has_too_much_sealed() const {
    return sealed_units_ > static_cast<std::ptrdiff_t>(max_sealed_units());
  }

  // False if the output is so far behind that a new chunk would not fit, in which case encoding one is wasted work.
  [[nodiscard]] bool history_has_room() const;

  // Makes one chunk of sealed blocks. Returns whether that freed anything.
  bool compress_sealed();

  // Holds one of the encoders with which recording threads help the writer. Threads sleep until one is free, so however
  // many lack a block, only a few compete with the writer for the CPUs.
  class AssistSlot {
   public:
    AssistSlot(Compressor& compressor, Unit stream);
    // Like Compressor::compress_sealed(), but starts with the thread's own blocks.
    bool compress_sealed() const { return *held_ && compressor_.compress_sealed(*slot_, stream_); }

   private:
    Compressor& compressor_;
    Unit stream_;
    EncoderSlot* slot_ = nullptr;
    std::optional<TimedLock> held_;
  };

  // Commits every event up to now, including those in open blocks. The collectors' events are included if
  // `with_collectors` is set or any thread had events. One thread at a time.
  enum class SweepResult { no_thread_events, everything, incomplete };
  SweepResult sweep(bool with_collectors, HistoryConsumer& consumer);

  // While this is held nothing is committed, so no block is freed.
  [[nodiscard]] Mutex& commit_lock() { return committing_; }
  // Refuses all later commits. The caller holds the commit lock, unless its holder has crashed.
  void close() { closed_ = true; }

  // Frees the encoder that sweeps, and some spare address space, after the last sweep.
  void release_writers_encoder();
  // Frees all encoders, once no thread uses the compressor.
  void release_memory();

 private:
  struct Batch;

  struct EncoderSlot {
    Mutex taken;
    Mapped<Batch> batch;
  };

  bool compress_sealed(EncoderSlot& slot, Unit first);
  Batch* start_batch(EncoderSlot& slot);
  enum class Added { all, chunk_full, claimed_elsewhere };
  Added add_stream(Batch& batch, Unit stream, ChunkEncoder::Reach reach);
  bool commit(Batch& batch);
  bool publish(Batch& batch, const Chunk& chunk);
  void free_encoded(Batch& batch);
  void wait_while_held() const;
  [[nodiscard]] std::size_t max_sealed_units() const;
  void set_threshold(std::size_t events);

  Storage& storage_;
  const Buffer& buffer_;
  Pool& pool_;
  TickTimeline& timeline_;
  EventCount& progress_;
  const std::atomic<std::uint64_t>* keep_from_ = nullptr;
  Watcher* watcher_ = nullptr;
  std::atomic<std::ptrdiff_t> threshold_ = 0;
  std::size_t slots_in_use_ = 0;

  std::atomic<std::ptrdiff_t> sealed_units_ = 0;
  std::atomic<Unit> scan_from_ = 0;  // where the next search starts, so that no stream always comes last
  std::atomic<bool> closed_ = false;
  Mutex committing_;
  Mapped<BlockQueue> queue_;
  Mapping spare_;
  std::array<EncoderSlot, 4> slots_;  // the first is the writer's
};

}  // namespace tacho
