// The producer's side of a stream: its slot, and the chain of blocks that it grows. Call all of this with signals
// blocked.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/buffer/buffer.hpp"
#include "sdk/buffer/compressor.hpp"

namespace tacho {

// What the streams of a recording share.
struct StreamContext {
  const Buffer& buffer;
  Pool& pool;
  Compressor& compressor;
  std::atomic<std::uint64_t> next_id = 0;
  std::atomic<std::size_t> streams = 0;
  std::atomic<std::size_t> open_units = 0;  // in unsealed blocks, which an idle thread keeps indefinitely
};

class StreamWriter {
 public:
  [[nodiscard]] bool is_open() const { return slot_ != 0; }
  [[nodiscard]] Unit slot() const { return slot_; }
  [[nodiscard]] Unit block() const { return block_; }

  // Whether the block is larger than the stream's share of the pool, because one record needed that.
  [[nodiscard]] bool is_oversized() const { return oversized_; }

  // Starts the stream with a block that has room for `words`. False if the pool has none.
  bool open(StreamContext& context, std::uint32_t tid, std::uint32_t flags, std::string_view name, std::size_t words,
            Pool::Need need);

  // Seals the block as it is, and goes on in a new one. The caller then releases the old block, once no write to it is
  // under way. False, with nothing changed, if the pool has no room.
  bool next_block(StreamContext& context, std::size_t words, Pool::Need need);

  // Call this after the stream's last record.
  void close(StreamContext& context);

 private:
  Unit allocate(StreamContext& context, std::size_t words, Pool::Need need, std::uint32_t depth);
  void seal(StreamContext& context, Unit next) const;

  Unit slot_ = 0;
  Unit block_ = 0;
  std::size_t wanted_units_ = 0;
  Nanos block_taken_ = 0;
  bool oversized_ = false;
};

}  // namespace tacho
