// Appends a record to the calling thread's block through its lane: the core of the hot path. A signal handler may call
// all of this.
#pragma once

#include "sdk/record/payload.hpp"
#include "sdk/record/slow_path.hpp"

namespace tacho {

// What append() does with a time outside the lane's window. The hot path refuses it, so that it makes no call.
enum class LateTime { check, refuse };

// For a record of `words` whose time is outside the lane's window: checks the counter, and first writes a reading of
// the thread's totals if one is due, which moves `now` on. False if the slow path must do that.
bool move_window(Lane& lane, std::uint64_t& now, std::size_t words);

// The writer thread was the last to read a block. If its core shares no cache with this one, as on another chiplet or
// socket, taking a cache line back costs as much as several scopes. So append() asks for the line this far ahead.
inline constexpr std::size_t kPrefetchedWords = 64;

// Two kinds of `fill` for append().
inline constexpr auto kNoFields = [](WordWriter& /*out*/) { return true; };
struct NumberFields {
  TACHO_ALWAYS_INLINE bool operator()(WordWriter& out) const {
    // Through volatile, or the compiler calls memcpy for two words.
    for (const Word number : numbers) *static_cast<volatile Word*>(out.to++) = number;
    return true;
  }
  std::span<const Word> numbers;
};

// Appends a record with this code, whose other words come from `bool fill(WordWriter&)`. It has at least `words` in
// all, which fill() may write without a check. Returns false if the lane cannot take the record. `owner` is the
// variable of the scope that it opens, or that it must close on the hot path.
//
// The caller reads `now` first. If a signal handler records in between, the encoder moves this record's time to just
// after the handler's, which is also correct.
template <LateTime kLate = LateTime::check, class Fill>
TACHO_ALWAYS_INLINE bool append(Lane& lane, std::uint64_t now, SiteId code, std::size_t words, Effect effect,
                                tacho_detail_scope* owner, const Fill& fill) {
  lane.busy = true;
  signal_fence();
  bool fits = lane.covers(now) || (kLate == LateTime::check && move_window(lane, now, words));
  if (fits) [[likely]] {
    Block& block = *lane.block;
    const Block::State state{block.state.load(std::memory_order_relaxed)};
    const std::uint32_t depth = state.depth();
    if (effect == Effect::adds_to_scope) fits = depth > lane.levels->top >> 32;
    if (effect == Effect::closes) {
      fits = depth > lane.levels->ends &&
             (kLate == LateTime::check || lane.levels->is_owner(lane.levels->level_at(depth) - 1, owner));
    } else {
      // Room is kept for the end of each open scope, so that an end is never lost and never waits.
      fits &= state.used() + words + kTimedWords * depth <= lane.limit;
    }
    Word* const head = block.words() + state.used();
    WordWriter out{head + 1, fits ? block.words() + lane.limit - kTimedWords * depth : nullptr};
    fits = fits && fill(out);
    if (fits) [[likely]] {
      *head = record_head(code, now - lane.base.raw);
      TACHO_PREFETCH_TO_WRITE(head + kPrefetchedWords);
      if (effect == Effect::opens) lane.levels->set_owner(lane.levels->mark_base + depth, owner);
      const int scopes = static_cast<int>(effect == Effect::opens) - static_cast<int>(effect == Effect::closes);
      block.state.store(state.after(static_cast<std::size_t>(out.to - head), scopes).bits, std::memory_order_release);
      // The hot path skips this store. The first event after a quiet period is outside the window, and so comes here.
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

inline std::uint64_t key_of(tacho_detail_site& site) {
  return std::atomic_ref(site.key).load(std::memory_order_acquire);
}

// The hot path for any record. `key` is its site's, or the present epoch and a code. Returns whether the record is in
// the stream; if not, the caller falls back on record().
template <class Fill>
TACHO_ALWAYS_INLINE bool try_append(std::uint64_t key, std::size_t words, Effect effect, tacho_detail_scope* owner,
                                    const Fill& fill) {
  Lane& lane = *current_lane;
  const std::uint32_t epoch = current_epoch();
  if (key >> 32 != epoch || lane.fast_gate != ~epoch || lane.busy) [[unlikely]]
    return false;
  return in_stream(
      lane, append<LateTime::refuse>(lane, read_counter(), static_cast<SiteId>(key), words, effect, owner, fill));
}

// Records one of Tacho's own events, even in a pause. Returns whether that worked; a failure does not count as a loss.
bool record_own(SiteId Session::OwnSites::*site, std::span<const Word> fields, SlowPath::Room room);
// Like record_own(), but returns false instead of taking the slow path.
bool try_own(SiteId Session::OwnSites::*site, std::span<const Word> fields);

}  // namespace tacho
