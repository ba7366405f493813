// Remembers which threads have lately released a lock, signalled a condition or written to a descriptor, so that a
// thread that comes back from a long wait can tell who ended it. It takes no lock, and a signal handler may use it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>

namespace tacho::preload {

// The last few releases of the objects whose addresses share a hash. All its atomics are relaxed: the release of the
// object itself publishes them to the thread that it wakes.
class alignas(64) Releases {
 public:
  static Releases& of(std::uint64_t object) { return table[object * 0x9e3779b97f4a7c15 >> (64 - kHashBits)]; }

  // A release is noted only while a thread waits, so an uncontended lock costs one load.
  void add_waiter() { waiters_.fetch_add(1, std::memory_order_relaxed); }
  void remove_waiter() { waiters_.fetch_sub(1, std::memory_order_relaxed); }
  void note(std::uint64_t object) {
    if (waiters_.load(std::memory_order_relaxed) != 0) add(object);
  }

  // Each returns a tid, or 0 if it is not known.
  [[nodiscard]] std::uint32_t last_since(std::uint64_t object, std::int64_t begin) const;
  // A lock may pass through several threads during one wait. `first` held it at `begin`.
  [[nodiscard]] std::uint32_t longest_holder(std::uint64_t object, std::int64_t begin, std::uint32_t first) const;

 private:
  static constexpr unsigned kHashBits = 9;
  static constexpr std::uint32_t kKept = 8;

  struct Release {
    std::atomic<std::uint64_t> object;
    std::atomic<std::int64_t> time;
    std::atomic<std::uint32_t> tid;
  };

  void add(std::uint64_t object);
  // Calls `visit(time, tid)` for the object's releases since `begin`, oldest first.
  template <class Visit>
  void for_each_since(std::uint64_t object, std::int64_t begin, const Visit& visit) const;

  static std::array<Releases, 1U << kHashBits> table;

  std::atomic<std::uint32_t> waiters_;
  std::atomic<std::uint32_t> count_;
  std::array<Release, kKept> releases_;
};

void note_write(int descriptor, std::int64_t time);
// The other thread that wrote last, since `begin`, to the pipe or the eventfd that `descriptor` reads; otherwise 0.
std::uint32_t last_writer_of(int descriptor, std::int64_t begin);

}  // namespace tacho::preload
