// The queue through which threads tell the writer which streams have sealed blocks. It never allocates, waits or grows:
// push() returns false when it is full.
#pragma once

#include <concurrentqueue.h>

#include <array>
#include <atomic>
#include <cstddef>
#include <optional>

#include "formats/buffer/buffer.hpp"
#include "platform/mapping.hpp"

namespace tacho {

// Make it with Mapped, on one thread at a time.
class BlockQueue {
 public:
  BlockQueue() {
    Traits::unused = arena_;
    queue_.emplace(kProducers * kPerProducer);
    for (Producer& producer : producers_) producer.token.emplace(*queue_);
    Traits::unused = {};
  }

  // A producer token serves one thread at a time, so a thread borrows any that is free.
  bool push(Unit stream) {
    for (std::size_t i = 0; i < kProducers; ++i) {
      Producer& producer = producers_[(stream + i) % kProducers];
      if (!producer.token->valid() || producer.busy.test_and_set(std::memory_order_acquire)) continue;
      const bool pushed = queue_->try_enqueue(*producer.token, Item(stream));
      producer.busy.clear(std::memory_order_release);
      if (pushed) return true;
    }
    return false;
  }

  // Returns 0 if the queue is empty.
  Unit pop() {
    Item item(0);
    return queue_->try_dequeue(item) ? item.stream() : 0;
  }

 private:
  static constexpr std::size_t kProducers = 4;
  static constexpr std::size_t kPerProducer = 256;

  struct Traits : moodycamel::ConcurrentQueueDefaultTraits {
    static constexpr std::size_t MAX_SUBQUEUE_SIZE = kPerProducer;         // NOLINT(readability-identifier-naming)
    static constexpr std::size_t INITIAL_IMPLICIT_PRODUCER_HASH_SIZE = 0;  // NOLINT(readability-identifier-naming)
    static inline std::span<std::byte> unused;

    static void* malloc(std::size_t size) {
      size = round_up(size, alignof(std::max_align_t));
      return size > unused.size() ? nullptr : std::exchange(unused, unused.subspan(size)).data();
    }
    static void free(void* /*memory*/) {}
  };

  // The queue orders its slots with fences, which ThreadSanitizer does not follow. Atomic copies keep it quiet at no
  // cost.
  class Item {
   public:
    explicit Item(Unit stream) { std::atomic_ref(stream_).store(stream, std::memory_order_relaxed); }
    Item(const Item& other) noexcept : Item(other.stream()) {}
    Item& operator=(const Item& other) noexcept {
      stream_ = other.stream();
      return *this;
    }
    [[nodiscard]] Unit stream() const { return std::atomic_ref(stream_).load(std::memory_order_relaxed); }

   private:
    mutable Unit stream_;
  };

  struct Producer {
    std::atomic_flag busy;
    std::optional<moodycamel::ProducerToken> token;
  };

  alignas(std::max_align_t) std::array<std::byte, 32 << 10> arena_;
  std::optional<moodycamel::ConcurrentQueue<Item, Traits>> queue_;
  std::array<Producer, kProducers> producers_;
};

}  // namespace tacho
