// Hands out the chunks of a plan in its order, while the pool's threads decode those that come next.
#pragma once

#include <deque>
#include <memory>

#include "formats/read/trace.hpp"

namespace tacho {

class ChunkLoader {
 public:
  ChunkLoader(Trace& trace, std::vector<PlannedChunk> plan);
  ChunkLoader(const ChunkLoader&) = delete;
  ChunkLoader& operator=(const ChunkLoader&) = delete;
  ~ChunkLoader();

  // The chunk that take() gives next; null after the last.
  [[nodiscard]] const PlannedChunk* peek() const { return plan_.empty() ? nullptr : &plan_.front(); }

  // The one that it gave last.
  [[nodiscard]] const PlannedChunk& last_taken() const { return last_taken_; }

  void add(PlannedChunk chunk) { plan_.push_back(std::move(chunk)); }

  // Null for a malformed chunk, which then counts as damage. Any thread may read the chunk, and be the last to hold it.
  std::shared_ptr<const DecodedChunk> take();

 private:
  struct Spares;

  struct Decoding {
    std::shared_ptr<DecodedChunk> chunk;
    std::future<void> done = {};
    bool is_sound = false;
  };

  void decode_ahead();

  Trace& trace_;
  std::deque<PlannedChunk> plan_;  // what is left of it
  PlannedChunk last_taken_ = {};
  std::size_t taken_ = 0;
  std::deque<Decoding> ahead_;
  std::uint64_t events_ahead_ = 0;
  std::shared_ptr<Spares> spares_;
};

}  // namespace tacho
