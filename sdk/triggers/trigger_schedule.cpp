#include "sdk/triggers/trigger_schedule.hpp"

#include <algorithm>

#include "formats/buffer/history.hpp"
#include "platform/clock.hpp"

namespace tacho {

bool TriggerSchedule::skip_if_too_soon(Nanos time) {
  if (time >= next_trigger_allowed_at_) return false;
  ++too_soon_;
  return true;
}

void TriggerSchedule::fire(std::string_view reason, Nanos time) {
  if (skip_if_too_soon(time)) return;
  const TimedLock held(mutex_, kSecond);
  if (!held || skip_if_too_soon(time)) return;

  if (due_ != 0 && !provisional_) {
    ++too_soon_;
    return;
  }
  if (due_ != 0) {
    // The hang's snapshot has not been saved yet, so one snapshot serves both.
    next_.reason.assign(reason);
    due_ = std::max<Nanos>(due_, time + settings_.trigger_after);
  } else if (provisional_ && time < next_hang_allowed_at_ && !has_recorded_much_since(head_at_trigger_)) {
    schedule(reason, time, true);
  } else if (is_at_limit()) {
    ++past_limit_;
    return;
  } else {
    schedule(reason, time, false);
  }
  provisional_ = false;
  next_trigger_allowed_at_ = time + least_interval();
}

bool TriggerSchedule::fire_for_hang(std::string_view reason, Nanos time, bool may_wait) {
  const TimedLock held(mutex_, kSecond);
  if (!held) return false;
  const Nanos now = monotonic_now();
  if (due_ != 0 || now < next_trigger_allowed_at_ || now < next_hang_allowed_at_) {
    if (!may_wait) ++too_soon_;
    return !may_wait;
  }
  if (is_at_limit()) {
    ++past_limit_;
    return true;
  }
  schedule(reason, time, false);
  provisional_ = true;
  next_hang_allowed_at_ = now + least_interval();
  return true;
}

void TriggerSchedule::schedule(std::string_view reason, Nanos time, bool replaces_last) {
  next_ = {Reason::of(reason), replaces_last};
  if (!replaces_last) {
    ++granted_;
    head_at_trigger_ = History(buffer_).end().head;
  }
  due_ = time + settings_.trigger_after;
}

// A snapshot is taken early once a third of the ring has been rewritten, so that it still shows what led up to the
// trigger.
bool TriggerSchedule::has_recorded_much_since(std::uint64_t head) const {
  const History history(buffer_);
  return history.end().head - head > history.kept_bytes() / 3;
}

std::optional<Nanos> TriggerSchedule::due() const {
  const Nanos due = due_;
  if (due == 0) return std::nullopt;
  return has_recorded_much_since(head_at_trigger_) ? 0 : due;
}

TriggerSchedule::Snapshot TriggerSchedule::take() {
  const TimedLock held(mutex_);
  const Snapshot snapshot = held ? next_ : Snapshot();
  due_ = 0;
  return snapshot;
}

}  // namespace tacho
