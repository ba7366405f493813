#include "analysis/summary/busy_times.hpp"

#include <algorithm>

namespace tacho {

void BusyTimes::add(TimeRange span) {
  is_partial_ |= span.from < forgotten_until_ && span.from < span.to;
  ends_.push_back(span.to);
  span.from = std::max(span.from, forgotten_until_);
  if (span.to <= span.from) return;
  if (busy_.empty() || span.from > busy_.back().to || span.to < busy_.back().from) return busy_.push_back(span);
  busy_.back() = {std::min(span.from, busy_.back().from), std::max(span.to, busy_.back().to)};
}

void BusyTimes::settle() {
  std::ranges::stable_sort(ends_);
  std::ranges::stable_sort(busy_, {}, &TimeRange::from);
  std::vector<TimeRange> apart;
  for (const TimeRange& range : busy_) {
    if (apart.empty() || range.from > apart.back().to) apart.push_back(range);
    apart.back().to = std::max(apart.back().to, range.to);
  }
  busy_ = std::move(apart);
  before_.assign(1, 0);
  for (const TimeRange& range : busy_) before_.push_back(before_.back() + (range.to - range.from));
}

Nanos BusyTimes::busy_until(Nanos time) const {
  const auto next = std::ranges::upper_bound(busy_, time, {}, &TimeRange::to);
  const Nanos whole = before_[static_cast<std::size_t>(next - busy_.begin())];
  return next != busy_.end() && next->from < time ? whole + (time - next->from) : whole;
}

bool BusyTimes::has_end_in(TimeRange range) const {
  const auto end = std::ranges::lower_bound(ends_, range.from);
  return end != ends_.end() && *end <= range.to;
}

bool BusyTimes::drains_in(TimeRange range) const {
  const auto next = std::ranges::upper_bound(busy_, range.to, {}, &TimeRange::to);
  return next != busy_.begin() && std::prev(next)->to >= range.from && (next == busy_.end() || next->from >= range.to);
}

void BusyTimes::forget_before(Nanos time, TimeRange counted) {
  if (time > counted.from) total_ += busy_in({counted.from, std::min(time, counted.to)});
  busy_.erase(busy_.begin(), std::ranges::upper_bound(busy_, time, {}, &TimeRange::to));
  if (!busy_.empty()) busy_.front().from = std::max(busy_.front().from, time);
  ends_.erase(ends_.begin(), std::ranges::upper_bound(ends_, time));
  forgotten_until_ = std::max(forgotten_until_, time);
}

}  // namespace tacho
