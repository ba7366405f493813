// The threads that are watched for stalls, and the stalls that they are in. It must live in a Mapped.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <new>
#include <span>

#include "collectors/stalls/activity.hpp"
#include "collectors/stalls/stall.hpp"
#include "collectors/stalls/watch_plan.hpp"

namespace tacho {

class WatchedThreads {
 public:
  WatchedThreads() {}  // NOLINT(*-member-init,*-use-equals-default): the tables stay untouched

  // Sorted by tid. Adding or removing a thread moves the others.
  [[nodiscard]] std::span<WatchedThread> all() { return std::span(threads_).first(count_); }
  [[nodiscard]] std::size_t size() const { return count_; }
  [[nodiscard]] bool is_full() const { return count_ == threads_.size(); }

  WatchedThread* find(std::uint32_t tid) {
    WatchedThread* found = place_of(tid);
    return found != end() && found->task.tid == tid ? found : nullptr;
  }

  // Returns null if the table is full.
  WatchedThread* find_or_add(std::uint32_t tid) {
    WatchedThread* found = place_of(tid);
    if (found != end() && found->task.tid == tid) return found;
    if (is_full()) return nullptr;
    std::move_backward(found, end(), end() + 1);
    ++count_;
    *found = {};
    found->task.tid = tid;
    return found;
  }

  // The removed threads must not be in a stall.
  template <class Predicate>
  void remove_if(const Predicate& gone) {
    count_ = static_cast<std::size_t>(std::remove_if(threads_.data(), end(), gone) - threads_.data());
  }

  RecordedStall& stall_of(const WatchedThread& thread) { return slots_[thread.stall - 1].stall; }

  void begin_stall(WatchedThread& thread, const RecordedStall& stall) {
    thread.stall = free_slot_ != 0 ? std::exchange(free_slot_, slots_[free_slot_ - 1].next_free) : ++used_slots_;
    new (&slots_[thread.stall - 1].stall) RecordedStall(stall);
  }

  void end_stall(WatchedThread& thread) {
    slots_[thread.stall - 1].next_free = std::exchange(free_slot_, thread.stall);
    thread.stall = 0;
  }

 private:
  union Slot {
    Slot() {}  // NOLINT(*-member-init,*-use-equals-default): a slot is touched only when it is used
    RecordedStall stall;
    std::uint32_t next_free;
  };

  WatchedThread* end() { return threads_.data() + count_; }
  WatchedThread* place_of(std::uint32_t tid) {
    return std::ranges::lower_bound(threads_.data(), end(), tid, {},
                                    [](const WatchedThread& thread) { return thread.task.tid; });
  }

  std::size_t count_ = 0;
  std::uint32_t used_slots_ = 0;
  std::uint32_t free_slot_ = 0;
  std::array<WatchedThread, kMostWatchedThreads> threads_;
  std::array<Slot, kMostWatchedThreads> slots_;
};

}  // namespace tacho
