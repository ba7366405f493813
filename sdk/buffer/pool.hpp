// Hands out runs of a buffer's units, without a lock. Low units go first, so that few pages are ever touched.
#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "formats/buffer/buffer.hpp"
#include "platform/mapping.hpp"
#include "sdk/buffer/storage.hpp"

namespace tacho {

class Pool {
 public:
  // An eighth of the pool is a reserve for urgent needs: checkpoints, without which no block is freed, and the
  // collectors.
  enum class Need { ordinary, urgent };

  explicit Pool(Storage& storage) : storage_(storage) {}

  // Call this once the storage exists. Returns false if there is no memory.
  bool create();

  // The number of units that allocate() really takes for this request.
  static std::size_t run_for(std::size_t units);

  // Returns the first unit of a free run, or 0 if there is none.
  Unit allocate(std::size_t units, Need need);
  void free(Unit first, std::size_t units);
  // A block is held by its thread and by an encoder. It is freed when both have released it.
  void release_block(Unit unit);

  // When short_of_pages(), the writer gets storage for pages past the highest unit in use, so that recording threads do
  // not have to.
  void reserve_ahead();
  [[nodiscard]] bool short_of_pages() const;

  [[nodiscard]] std::size_t units() const { return units_; }

  // An encoder claims a stream before it reads the slot. Claims are kept in a bitmap, since a slot may be freed.
  [[nodiscard]] bool claim(Unit stream) {
    return (claims()[stream / 64].fetch_or(1ULL << stream % 64) >> stream % 64 & 1) == 0;
  }
  void unclaim(Unit stream) { claims()[stream / 64] &= ~(1ULL << stream % 64); }

 private:
  using Bits = std::atomic<std::uint64_t>;  // a bit for each unit; publishes the contents of its 64 units

  [[nodiscard]] std::span<Bits> taken() const { return {reinterpret_cast<Bits*>(maps_.data()), words_}; }
  [[nodiscard]] Bits* claims() const { return taken().data() + words_; }
  Unit take_within_word(std::size_t run);
  Unit take_words(std::size_t count);
  [[nodiscard]] std::size_t wanted_bytes() const;

  Storage& storage_;
  Mapping maps_;
  std::size_t units_ = 0;
  std::size_t words_ = 0;
  std::atomic<std::size_t> used_ = 0;
  std::atomic<std::size_t> highest_ = 0;
};

}  // namespace tacho
