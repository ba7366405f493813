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

  // The writer reserves pages ahead of the highest unit in use whenever the pool is short of them, so that recording
  // threads need not.
  void reserve_ahead();
  [[nodiscard]] bool short_of_pages() const;

  [[nodiscard]] std::size_t units() const { return units_; }

  // An encoder claims a stream's slot before it looks at it. The claim is not in the slot, which may be freed
  // meanwhile.
  [[nodiscard]] bool claim(Unit stream) {
    return (claims()[stream / 64].fetch_or(1ULL << stream % 64) >> stream % 64 & 1) == 0;
  }
  void unclaim(Unit stream) { claims()[stream / 64] &= ~(1ULL << stream % 64); }

 private:
  using Bits = std::atomic<std::uint64_t>;  // each publishes what was done to its 64 units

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
