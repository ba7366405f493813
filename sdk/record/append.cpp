#include "sdk/record/append.hpp"

#include <algorithm>

#include "sdk/session/runtime.hpp"

namespace tacho {

bool move_window(Lane& lane, std::uint64_t& now, std::size_t words) {
  // A signal handler may remove the thread from the session meanwhile. The busy lane keeps the session alive.
  const Session* const session = lane.thread->session;
  signal_fence();
  if (session == nullptr) return false;
  ThreadMeter& meter = lane.thread->meter;
  const Nanos time = monotonic_now();
  if (!lane.check(now, time, next_reading(meter, *session))) return false;
  if (time < next_reading(meter, *session)) return true;
  // Only the slow path keeps a reading's own page faults and instructions out of counted scopes.
  if (lane.thread->counted != nullptr) return false;

  Block& block = *lane.block;
  const Block::State state{block.state.load(std::memory_order_relaxed)};
  if (state.used() + UsageRecord::kMostWords + words + kTimedWords * state.depth() > lane.limit) return false;
  UsageRecord usage(meter, *session);
  const std::uint64_t after = lane.raw_now();
  const bool moved = lane.check(after, monotonic_now(), next_reading(meter, *session));
  if (moved) now = after;
  usage.set_time(now - lane.base.raw);
  std::ranges::copy(usage.words(), block.words() + state.used());
  block.state.store(state.after(usage.words().size(), 0).bits, std::memory_order_release);
  return moved;
}

bool resolve_interrupted_write(Lane& lane, bool written) {
  const EntryGuard guard;
  if (lane.stolen) {
    ThreadState& thread = *lane.thread;
    const Session::Visit visit(lane.pinned != 0 ? thread.session : nullptr);
    if (visit) written &= Block::State{lane.block->state}.used() == lane.block->sealed_used;
    thread.release_lane(lane, static_cast<bool>(visit));
  }
  await_death();
  return written;
}

bool try_own(SiteId Session::OwnSites::*site, std::span<const Word> fields) {
  Lane& lane = *current_lane;
  if (!gate_is_open(lane.gate) || lane.busy) return false;
  const SiteId id = lane.thread->session->own_sites.*site;
  return in_stream(lane,
                   append(lane, lane.raw_now(), id, 1 + fields.size(), Effect::none, nullptr, NumberFields{fields}));
}

bool record_own(SiteId Session::OwnSites::*site, std::span<const Word> fields, SlowPath::Room room) {
  if (try_own(site, fields)) return true;
  SlowPath slow(SlowPath::Start::never);
  return slow && slow.write_own(slow.thread().session->own_sites.*site, fields, room);
}

}  // namespace tacho
