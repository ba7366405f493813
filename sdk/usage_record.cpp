#include "sdk/usage_record.hpp"

#include <algorithm>

#include "sdk/session.hpp"
#include "sdk/thread_state.hpp"

namespace tacho {

UsageRecord::UsageRecord(ThreadState& thread) {
  if (monotonic_now() < next_reading(thread)) return;
  const ErrnoKept kept;
  ThreadMeter::Fields room;
  const std::span<const Word> fields = thread.meter.read(*thread.session->meter_plan, room);
  if (fields.empty()) return;
  words_[0] = record_head(thread.session->own_sites.thread_usage);
  std::ranges::copy(fields, words_.begin() + 1);
  size_ = 1 + fields.size();
}

Nanos next_reading(const ThreadState& thread) {
  const std::optional<MeterPlan>& plan = thread.session->meter_plan;
  return plan ? thread.meter.due(*plan) : static_cast<Nanos>(kMaxTime);
}

bool move_window(Lane& lane, std::uint64_t& now, std::size_t words) {
  ThreadState& thread = *lane.thread;
  const Nanos time = monotonic_now();
  if (!lane.check(now, time, next_reading(thread))) return false;
  if (time < next_reading(thread)) return true;

  Block& block = *lane.block;
  const Block::State state{block.state.load(std::memory_order_relaxed)};
  if (state.used() + UsageRecord::kMostWords + words + kTimedWords * state.depth() > lane.limit) return false;
  UsageRecord usage(thread);
  const std::uint64_t after = lane.raw_now();
  const bool moved = lane.check(after, monotonic_now(), next_reading(thread));
  if (moved) now = after;
  usage.set_time(now - lane.base.raw);
  std::ranges::copy(usage.words(), block.words() + state.used());
  block.state.store(state.after(usage.words().size(), 0).bits, std::memory_order_release);
  return moved;
}

}  // namespace tacho
