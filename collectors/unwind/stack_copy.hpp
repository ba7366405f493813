// A copy that a thread takes of its own stack, for the writer to unwind, and the pool through which it hands that over.
// A signal handler may take a copy and fill a slot: neither takes a lock, and both use little stack.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <span>

#include "collectors/unwind/unwinder.hpp"
#include "platform/mapping.hpp"

namespace tacho {

// The members have no initialisers, so that only the pages that a stack needs are touched.
struct StackCopy {
  static constexpr std::size_t kMostBytes = 128 << 10;

  // Copies the calling thread's stack, upwards from the stack pointer in `from`.
  void take(const Registers& from, std::uint32_t tid);
  [[nodiscard]] Bytes bytes() const { return {reinterpret_cast<const std::uint8_t*>(words.data()), size}; }

  Registers registers;
  std::size_t size;
  std::array<std::uint64_t, kMostBytes / sizeof(std::uint64_t)> words;
};

// Any thread fills slots, and one thread drains them. It must live in a Mapped.
template <class Item>
class HandoverPool {
 public:
  static constexpr std::size_t kMaxSlots = 2048;

  [[nodiscard]] bool allocate(std::size_t slots) {
    memory_ = Mapping::anonymous(std::min(slots, kMaxSlots) * sizeof(Item));
    return static_cast<bool>(memory_);
  }

  // Calls `write(Item&)` on the lowest free slot, so that few pages are ever touched. Returns whether over half of the
  // slots are now in use. If none was free, it counts a loss.
  template <class Write>
  bool fill(const Write& write) {
    for (std::size_t slot = 0; slot < items().size(); ++slot) {
      Slot free = Slot::free;
      if (slots_[slot] != Slot::free || !slots_[slot].compare_exchange_strong(free, Slot::filling)) continue;
      write(items()[slot]);
      slots_[slot] = Slot::full;
      return slot >= items().size() / 2;
    }
    ++lost_;
    return true;
  }

  // Calls `visit(const Item&)` for each full slot, and frees it.
  template <class Visit>
  void drain(const Visit& visit) {
    for (std::size_t slot = 0; slot < items().size(); ++slot) {
      if (slots_[slot] != Slot::full) continue;
      visit(items()[slot]);
      slots_[slot] = Slot::free;
    }
  }

  // The items that found no room since the last call.
  std::uint64_t take_lost() { return lost_.exchange(0); }

 private:
  enum class Slot : std::uint8_t { free, filling, full };

  [[nodiscard]] std::span<Item> items() const {
    return {reinterpret_cast<Item*>(memory_.data()), memory_.size() / sizeof(Item)};
  }

  std::atomic<std::uint64_t> lost_ = 0;
  std::array<std::atomic<Slot>, kMaxSlots> slots_;  // `full` publishes an item, and `free` hands its memory back
  Mapping memory_;
};

}  // namespace tacho
