#include "sdk/usage_record.hpp"

#include <algorithm>

#include "sdk/session.hpp"
#include "sdk/thread_state.hpp"

namespace tacho {

UsageRecord::UsageRecord(ThreadMeter& meter, const Session& session) {
  if (monotonic_now() < next_reading(meter, session)) return;
  const ErrnoKept kept;
  ThreadMeter::Fields room;
  const std::span<const Word> fields = meter.read(*session.meter_plan, room);
  if (fields.empty()) return;
  words_[0] = record_head(session.own_sites.thread_usage);
  std::ranges::copy(fields, words_.begin() + 1);
  size_ = 1 + fields.size();
}

Nanos next_reading(const ThreadMeter& meter, const Session& session) {
  return session.meter_plan ? meter.due(*session.meter_plan) : static_cast<Nanos>(kMaxTime);
}

bool move_window(Lane& lane, std::uint64_t& now, std::size_t words) {
  // A signal handler may take the thread out of the session meanwhile. The session then stays, as the lane is busy.
  const Session* const session = lane.thread->session;
  keep_order();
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

}  // namespace tacho
