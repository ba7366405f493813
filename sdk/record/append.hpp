// Appends a record to the calling thread's block through its lane: the core of the hot path. A signal handler may call
// all of this.
#pragma once

#include "sdk/record/slow_path.hpp"

namespace tacho {

// What append() does with a time outside the lane's window. The hot path makes no call, and so leaves it to a second
// try.
enum class LateTime { check, refuse };

// For a record of `words` whose time is outside the lane's window: checks the counter, and first writes a reading of
// the thread's totals if one is due, which moves `now` on. False if the slow path must do that.
bool move_window(Lane& lane, std::uint64_t& now, std::size_t words);

// Calls `bool fill(Word* to, std::uint64_t since_base, std::uint32_t depth)` and commits, unless the lane cannot take
// the record or `fill` returns false. The time is read before: if a handler records in between, the encoder moves this
// record to just after the handler's, which is true too.
template <LateTime kLate = LateTime::check, class Fill>
TACHO_ALWAYS_INLINE bool append(Lane& lane, std::uint64_t now, std::size_t words, Effect effect, const Fill& fill) {
  lane.busy = true;
  signal_fence();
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
  signal_fence();
  lane.busy = false;
  signal_fence();
  return fits;
}

// Call this after append() on a lane whose gate has since closed. Returns whether the record is in the stream.
bool resolve_interrupted_write(Lane& lane, bool written);

// Whether a record is in the stream, given what append() has returned.
inline bool in_stream(Lane& lane, bool written) {
  return gate_is_open(lane.gate) ? written : resolve_interrupted_write(lane, written);
}

// Records one of Tacho's own events, even in a pause. Returns whether that worked; a failure does not count as a loss.
bool record_own(SiteId Session::OwnSites::*site, std::span<const Word> fields, SlowPath::Room room);
// The same without the slow path.
bool try_own(SiteId Session::OwnSites::*site, std::span<const Word> fields);

}  // namespace tacho
