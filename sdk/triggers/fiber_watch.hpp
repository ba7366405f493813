// Finds slow scopes among those that fibers have parked. Such a scope may begin on one thread and end on another, so
// the fibers' events are put in order first.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "formats/write/watcher.hpp"
#include "platform/sync.hpp"
#include "sdk/triggers/limit_checker.hpp"
#include "sdk/triggers/reorder_buffer.hpp"

namespace tacho {

// Any thread may call this, with signals blocked.
class FiberWatch {
 public:
  FiberWatch(LimitChecker& checker, const Buffer& buffer) : checker_(checker), buffer_(buffer) {}

  // These four receive the Watcher's calls about fibers.
  void entered(const Watcher::Place& place, std::uint64_t fiber, std::uint64_t breaks, std::uint64_t first_mark);
  void parked(const Watcher::Place& place, const Watcher::ParkedScope& scope);
  void forgotten(const Watcher::Place& place) { add(place, Change::Kind::forget); }
  void scope_ended(const Watcher::Place& place, std::uint64_t mark) {
    add(place, Change::Kind::end, {}, TriggerRules::kNone, mark);
  }

  // The recording was paused or resumed, so scopes that began before this time may have ended unseen.
  void interrupt(Nanos time);

  // The writer calls this once all events up to the checker's search_time() have been encoded.
  void check();

  // Whether the buffer of changes is filling up, so that check() should be called soon.
  [[nodiscard]] bool wants_check() const { return changes_.wants_release; }
  [[nodiscard]] bool has_overflowed() const { return changes_.has_overflowed; }

 private:
  // One change to a fiber's list of parked scopes.
  struct Change {
    enum class Kind : std::uint8_t { park, end, forget, forget_all };

    Ticks tick;
    Nanos time;
    Nanos begin;
    std::uint64_t fiber;
    std::uint64_t mark;
    std::uint32_t index;
    std::uint16_t depth;
    Kind kind;
    bool is_block;
    TriggerRules::Index rule;

    [[nodiscard]] auto key() const { return std::tuple(tick, index, depth, fiber); }
  };

  // A watched scope that is parked. Others are only counted, and only where they are inside a watched one.
  struct Scope {
    std::uint64_t fiber;
    std::uint64_t mark;
    Nanos begin;
    std::uint32_t next;  // in its bucket, or among the free ones
    std::uint32_t unwatched_inside;
    TriggerRules::Index rule;  // kNone while it is free
    bool is_block;
  };

  // A hash table by fiber. A bucket lists its newest scope first, so a search finds the innermost. Index 0 is none.
  struct Table {
    std::array<std::uint32_t, 1 << 16> buckets;
    std::array<Scope, 1 << 17> scopes;
  };

  // The fiber that a stream entered last.
  struct Turn {
    std::uint64_t fiber;
    std::uint64_t first_mark;
  };

  Turn* turn_of(Unit stream);
  void add(const Watcher::Place& place, Change::Kind kind, const Watcher::ParkedScope& scope = {},
           TriggerRules::Index rule = TriggerRules::kNone, std::uint64_t ended_mark = 0);
  void end(const Change& change);
  void apply(const Change& change);
  void park(const Change& change);
  std::uint32_t& bucket_of(std::uint64_t fiber);
  std::uint32_t& link_to_innermost(std::uint64_t fiber);
  void remove(std::uint32_t& link);
  void forget_all();

  LimitChecker& checker_;
  const Buffer& buffer_;

  Mutex mutex_;             // taken before the schedule's
  Mapping running_fibers_;  // a Turn for each stream
  std::uint64_t breaks_ = 0;
  ReorderBuffer<Change> changes_;
  Mapped<Table> table_;
  std::uint32_t scopes_used_ = 0;
  std::uint32_t first_free_ = 0;
  Nanos interrupted_at_ = 0;
};

}  // namespace tacho
