// The hot path: how a thread appends a record to its block with no lock, no system call and no shared write.
//
// A signal handler may record while its thread is in the middle of that. The handler then *steals* the stream: it seals
// the block as it stands and goes on in a new block through a new lane. The interrupted write finishes harmlessly in
// the old lane, finds it stolen, and is made again if the seal left it out. A handler that never returns costs one
// block.
#pragma once

#include <tacho/tacho.h>

#include <array>
#include <atomic>
#include <cstdint>

#include "formats/buffer/buffer.hpp"
#include "platform/compiler.hpp"
#include "sdk/time_base.hpp"

namespace tacho {

struct ThreadState;

// What the hot path needs to know of a thread's open scopes. HiddenScopes keeps it up to date.
//
// A scope's *level* is the number of scopes that are open around it, whether they are recorded or hidden. Its *owner*
// is the variable that TRACE_SCOPE has declared for it, or null after TRACE_BEGIN. That variable holds the scope's
// *mark*:
//
//   [ kMarked : 8 | the fiber turn in which it began : 24 | its level : 32 ]
struct Levels {
  static constexpr std::uint32_t kOwners = 512;  // deeper scopes are told apart by their level alone
  static constexpr std::uint64_t kMarked = 0xa5ULL << 56;
  static constexpr std::uint32_t kTurns = 1U << 24;

  // A jump past a variable's declaration leaves it with any value.
  static bool is_mark(std::uint64_t value) { return value >> 56 == kMarked >> 56; }
  static std::uint32_t level_of(std::uint64_t mark) { return static_cast<std::uint32_t>(mark); }
  static std::uint32_t turn_of(std::uint64_t mark) { return static_cast<std::uint32_t>(mark >> 32) % kTurns; }

  // The level of a scope that begins at this depth of the stream.
  [[nodiscard]] std::uint32_t level_at(std::uint32_t depth) const { return level_of(mark_base + depth); }
  [[nodiscard]] bool is_owner(std::uint32_t level, const tacho_detail_scope* owner) const {
    return level < kOwners && owners[level] == owner;
  }
  [[nodiscard]] bool may_be_owner(std::uint32_t level, const tacho_detail_scope* owner) const {
    return level >= kOwners || owners[level] == owner;
  }

  TACHO_ALWAYS_INLINE void set_owner(std::uint64_t mark, tacho_detail_scope* owner) {
    if (level_of(mark) < kOwners) [[likely]] {
      owners[level_of(mark)] = owner;
    }
    if (owner != nullptr) owner->mark = mark;
  }

  // The depths at and below which a lane leaves a scope's records to the slow path.
  std::uint64_t top;   // its upper half is that for late arguments
  std::uint32_t ends;  // also takes in the innermost counted scope

  std::uint64_t mark_base;                                // with the number of hidden scopes as its level
  std::array<const tacho_detail_scope*, kOwners> owners;  // by level; only compared, since a variable may be gone
};

// Only its thread and that thread's signal handlers touch it. A lane with its gates at 0 takes nothing.
struct alignas(64) Lane : TimeBase {
  std::uint32_t gate;       // the inverse of the epoch in which it takes records
  std::uint32_t fast_gate;  // the same, unless they need more than a look at the CPU's counter
  std::uint32_t limit;      // of the words in the block, counting those that are kept for the ends of open scopes
  bool busy;
  bool stolen;
  Block* block;
  Levels* levels;
  ThreadState* thread;
  Unit pinned;  // the block that a stolen lane still holds
};

// In place of a lane: the thread has not recorded yet; it has ended once, and is in a late destructor; it is inside
// Tacho, and whatever it records there (in a traced allocator, say) is Tacho's own doing.
extern constinit Lane fresh_lane, ended_lane, inside_lane;

// The library's whole TLS. More would make dlopen() fail.
#if !defined(_WIN32)
extern constinit thread_local __attribute__((tls_model("initial-exec"))) Lane* current_lane;
#elif defined(__clang__) || !defined(__GNUC__)
extern constinit thread_local Lane* current_lane;
#else
// GCC only emulates thread_local on Windows, with calls that cost more than an event. This is what the other compilers
// make of it: the variable is in the module's .tls section, of which the loader gives each thread a copy.
#define TACHO_TLS_BY_HAND
TACHO_ALWAYS_INLINE Lane*& lane_in_tls() {
  Lane** slot = nullptr;
  std::uint64_t index = 0;
  asm volatile(
      "movl _tls_index(%%rip), %k1\n"
      "movq %%gs:0x58, %0\n"
      "movq (%0,%1,8), %0\n"
      "leaq tacho_current_lane@secrel32(%0), %0"
      : "=r"(slot), "=r"(index));
  return *slot;
}
#define current_lane ::tacho::lane_in_tls()
#endif

inline std::uint32_t current_epoch() { return TACHO_LOAD(tacho_detail_epoch); }

// The gate closes when a handler steals the lane, and when the epoch changes: perhaps because the process is dying, and
// the record must not be taken for granted.
TACHO_ALWAYS_INLINE bool undisturbed(std::uint32_t gate) { return gate == ~current_epoch(); }

enum class Effect { none, opens, adds_to_scope, closes };

inline Effect effect_of(const tacho_detail_site& site) {
  if (site.kind == TACHO_KIND_BEGIN || site.kind == TACHO_KIND_ASYNC_SCOPE) return Effect::opens;
  return site.kind == TACHO_KIND_ARGS ? Effect::adds_to_scope : Effect::none;
}

inline void keep_order() { std::atomic_signal_fence(std::memory_order_seq_cst); }

// What append() does with a time outside the lane's window. The hot path makes no call, and so leaves it to a second
// try.
enum class LateTime { check, refuse };

// For a record of `words` whose time is outside the lane's window: checks the counter, and first writes a reading of
// the thread's totals if one is due, which moves `now` on. False if the slow path must do that. In usage_record.cpp.
bool move_window(Lane& lane, std::uint64_t& now, std::size_t words);

// Calls `bool fill(Word* to, std::uint64_t since_base, std::uint32_t depth)` and commits, unless the lane cannot take
// the record or `fill` returns false. The time is read before: if a handler records in between, the encoder moves this
// record to just after the handler's, which is true too.
template <LateTime kLate = LateTime::check, class Fill>
TACHO_ALWAYS_INLINE bool append(Lane& lane, std::uint64_t now, std::size_t words, Effect effect, const Fill& fill) {
  lane.busy = true;
  keep_order();
  bool fits = lane.covers(now) || (kLate == LateTime::check && move_window(lane, now, words));
  if (fits) [[likely]] {
    Block& block = *lane.block;
    const Block::State state{block.state.load(std::memory_order_relaxed)};
    if (effect == Effect::adds_to_scope) fits = state.depth() > lane.levels->top >> 32;
    if (effect == Effect::closes) fits = state.depth() > lane.levels->ends;
    // Room is kept for the end of each open scope, so that an end is never lost and never waits.
    if (effect != Effect::closes) fits &= state.used() + words + kTimedWords * state.depth() <= lane.limit;
    fits = fits && fill(block.words() + state.used(), now - lane.base.raw, state.depth());
    if (fits) [[likely]] {
      const int scopes = static_cast<int>(effect == Effect::opens) - static_cast<int>(effect == Effect::closes);
      block.state.store(state.after(words, scopes).bits, std::memory_order_release);
      // The hot path leaves this out: the first event after any pause is outside the window, and so comes here.
      if (kLate == LateTime::check) block.last_event.store(lane.time_of(now), std::memory_order_relaxed);
    }
  }
  keep_order();
  lane.busy = false;
  keep_order();
  return fits;
}

}  // namespace tacho
