#include "sdk/record/usage_record.hpp"

#include <algorithm>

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

}  // namespace tacho
