// The hot path: how a thread appends a record to its block with no lock, no system call and no shared write.
//
// A signal handler may record while its thread is in the middle of that. The handler then *steals* the stream: it seals
// the block as it stands and goes on in a new block through a new lane. The interrupted write finishes harmlessly in
// the old lane, finds it stolen, and is made again if the seal left it out. If the handler never returns, one block
// stays allocated.
#pragma once

#include <tacho/tacho.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <utility>

#include "formats/buffer/buffer.hpp"
#include "platform/compiler.hpp"
#include "platform/sync.hpp"
#include "sdk/buffer/time_base.hpp"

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

  // At these depths of the stream and below, the innermost scope may be hidden, so its records take the slow path.
  std::uint64_t top;   // the innermost run of HiddenScopes; its upper half is the depth for TRACE_ARGS
  std::uint32_t ends;  // the depth for ends, which also covers the innermost counted scope

  std::uint64_t mark_base;                                // with the number of hidden scopes as its level
  std::array<const tacho_detail_scope*, kOwners> owners;  // by level; only compared, since a variable may be gone
};

// A *lane* is all that the hot path needs to append to a block. Only its thread and that thread's signal handlers touch
// it. It accepts records while its *gate* matches the epoch, and none while that is 0.
struct alignas(64) Lane : TimeBase {
  std::uint32_t gate;       // the inverse of the epoch in which it takes records
  std::uint32_t fast_gate;  // the same, but 0 if times do not come from the CPU's counter
  std::uint32_t limit;      // of the words in the block, counting those that are kept for the ends of open scopes
  bool busy;
  bool stolen;
  Block* block;
  Levels* levels;
  ThreadState* thread;
  Unit pinned;  // the block that a stolen lane still holds
};

// Closed lanes that only mark a thread's state. fresh_lane: it has not recorded yet. ended_lane: it has ended, and runs
// a late destructor. inside_lane: it is inside Tacho, where its events (from a traced allocator, say) are ignored.
extern constinit Lane fresh_lane, ended_lane, inside_lane;

// The library's only thread-local variable. Initial-exec TLS is scarce, and using more could make dlopen() fail.
#if !defined(_WIN32)
extern constinit thread_local __attribute__((tls_model("initial-exec"))) Lane* current_lane;
#elif defined(__clang__) || !defined(__GNUC__)
extern constinit thread_local Lane* current_lane;
#else
// GCC only emulates thread_local on Windows, with calls that cost more than an event. This does what other compilers
// generate: the variable is in the module's .tls section, of which the loader gives each thread a copy.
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

// The gate closes when a handler steals the lane, and when the epoch changes. That may mean that the process is dying,
// so a record that was just written may not reach the trace.
TACHO_ALWAYS_INLINE bool gate_is_open(std::uint32_t gate) { return gate == ~current_epoch(); }

enum class Effect { none, opens, adds_to_scope, closes };

inline Effect effect_of(const tacho_detail_site& site) {
  if (site.kind == TACHO_KIND_BEGIN || site.kind == TACHO_KIND_ASYNC_SCOPE) return Effect::opens;
  return site.kind == TACHO_KIND_ARGS || site.kind == TACHO_KIND_RENAME ? Effect::adds_to_scope : Effect::none;
}

inline bool is_span(const tacho_detail_site& site) {
  return site.kind == TACHO_KIND_SPAN || site.kind == TACHO_KIND_ASYNC_BEGIN || site.kind == TACHO_KIND_ASYNC_END;
}

// Keeps the compiler from moving accesses across it, so that a signal handler sees them in order.
inline void signal_fence() { std::atomic_signal_fence(std::memory_order_seq_cst); }

// Marks the thread as inside Tacho, with errno saved and signals blocked. Events that it records meanwhile are ignored.
class ReentryGuard {
 public:
  ReentryGuard() = default;
  ReentryGuard(const ReentryGuard&) = delete;
  ReentryGuard& operator=(const ReentryGuard&) = delete;
  ~ReentryGuard() { current_lane = lane_; }

  [[nodiscard]] const SignalsBlocked& blocked() const { return blocked_; }

  // Whether the thread was inside already: it is one of Tacho's, or it faulted or allocated inside the library.
  [[nodiscard]] bool nested() const { return lane_ == &inside_lane; }

  // The lane that the thread goes back to.
  [[nodiscard]] Lane*& lane() { return lane_; }

 protected:
  ErrnoKept errno_;
  SignalsBlocked blocked_;
  Lane* lane_ = std::exchange(current_lane, &inside_lane);
};

}  // namespace tacho
