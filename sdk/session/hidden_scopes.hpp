// The open scopes of a thread that are not in its stream: filtered out, begun in a pause, or lost. Their ends and their
// late arguments must not be attributed to the scope around them. A *floor* is one entry for all the scopes that a
// fiber had open when it came to this thread.
//
// Signals are not blocked here. A handler leaves the stack as it found it, and the order of the stores makes that safe.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "sdk/session/lanes.hpp"

namespace tacho {

struct HiddenScopes : Levels {
  // Each entry is a run of hidden scopes, one directly inside the other: [ the stream's depth : 32 | kLost | kFloor |
  // count : 30 ].
  static constexpr std::uint64_t kLost = 1ULL << 31;
  static constexpr std::uint64_t kFloor = 1ULL << 30;
  static constexpr std::uint64_t kCount = kFloor - 1;

  [[nodiscard]] bool innermost_at(std::uint32_t depth) const { return (top & kCount) != 0 && top >> 32 == depth; }
  [[nodiscard]] bool innermost_is_lost() const { return (top & kLost) != 0; }
  [[nodiscard]] bool floor_at(std::uint32_t depth) const { return top == (std::uint64_t{depth} << 32 | kFloor | 1); }

  // While the stack is full no scope is recorded, so that no more runs are needed.
  [[nodiscard]] bool full() const { return size + 4 >= below.size(); }

  [[nodiscard]] std::uint32_t turn() const { return turn_of(mark_base); }
  void start_turn(std::uint32_t number) {
    mark_base = kMarked | std::uint64_t{number % kTurns} << 32 | level_of(mark_base);
  }

  void push(std::uint32_t depth, bool lost, tacho_detail_scope* owner) {
    if (innermost_at(depth) && !floor_at(depth) && (innermost_is_lost() == lost || full())) {
      ++top;
    } else {
      push_run(depth, lost ? kLost : 0);
    }
    add_level(depth, owner);
  }

  void push_floor(std::uint32_t depth) {
    push_run(depth, kFloor);
    add_level(depth, nullptr);
  }

  void pop() {
    if (level_of(mark_base) != 0) --mark_base;
    if ((top & kCount) > 1) {
      --top;
      return;
    }
    top = below[(size - 1) % below.size()];
    signal_fence();
    --size;
    set_counted(counted);
  }

  void set_counted(std::uint32_t depth) {
    counted = depth;
    signal_fence();
    ends = std::max(static_cast<std::uint32_t>(top >> 32), depth);
  }

  void clear() {
    top = size = ends = counted = 0;
    mark_base = kMarked;
  }

  std::uint32_t counted;  // the depth inside the innermost counted scope, or 0
  std::size_t size;
  std::array<std::uint64_t, 4096> below;

 private:
  void push_run(std::uint32_t depth, std::uint64_t flags) {
    const std::size_t slot = size++;
    signal_fence();
    below[slot % below.size()] = top;
    signal_fence();
    top = std::uint64_t{depth} << 32 | flags | 1;
    set_counted(counted);
  }

  // The level is counted before it gets its owner, so that a handler in between uses the next one.
  void add_level(std::uint32_t depth, tacho_detail_scope* owner) {
    const std::uint64_t mark = mark_base++ + depth;
    signal_fence();
    set_owner(mark, owner);
  }
};

}  // namespace tacho
