#include "sdk/queues/device_clock.hpp"

#include <algorithm>
#include <cmath>

namespace tacho {
namespace {

// How far the device's rate may be from what is known of it. Drivers have given nominal rates that were 4% off.
constexpr double kDrift = 200e-6;
constexpr double kDriftOfMeasuredRate = 20e-6;
constexpr double kWorstNominalRate = 0.1;
constexpr double kWorstMeasuredRate = 1e-3;

// A calibration that misses its prediction by this much more than the errors allow shows that the clock has jumped.
constexpr Nanos kLeastJump = 100 * kMicrosecond;

// Calibrations that come faster replace each other, so that the ring covers some seconds.
constexpr Nanos kLeastSpacing = 50 * kMillisecond;

// A clock that wraps around more rarely than this is never ambiguous in practice.
constexpr double kLongWrap = 86'400e9;

// A span that begins this long after all earlier ones found the queue idle. It then started soon after its submission.
constexpr Nanos kIdleGap = 100 * kMicrosecond;
constexpr Nanos kIdleMemory = kSecond;

// Wild ticks give a wild time, and no overflow.
std::int64_t to_integer(double value) { return static_cast<std::int64_t>(std::clamp(value, -0x1p60, 0x1p60)); }

Nanos part_of(Nanos time, double share) { return to_integer(std::abs(static_cast<double>(time)) * share); }

}  // namespace

void DeviceClock::reset(double nanos_per_tick, std::uint32_t valid_bits) {
  nominal_rate_ = nanos_per_tick > 0 ? nanos_per_tick : 1;
  mask_ = valid_bits == 0 || valid_bits >= 64 ? UINT64_MAX : (std::uint64_t{1} << valid_bits) - 1;
  wraps_soon_ = static_cast<double>(mask_) * nominal_rate_ < kLongWrap;
  restart();
}

void DeviceClock::restart() {
  rate_ = nominal_rate_;
  is_rate_measured_ = false;
  count_ = 0;
  inference_.reset();
  ++generation_;
}

// Of all the ticks that the counter shows alike, the one that is nearest to `near`.
std::int64_t DeviceClock::unwrap(std::uint64_t tick, std::int64_t near) const {
  constexpr std::int64_t kFarthest = std::int64_t{1} << 60;
  const std::uint64_t ahead = (tick - origin_ - static_cast<std::uint64_t>(near)) & mask_;
  const auto distance = static_cast<std::int64_t>(ahead > mask_ / 2 ? ahead | ~mask_ : ahead);
  return std::clamp(near + std::clamp(distance, -kFarthest, kFarthest), -kFarthest, kFarthest);
}

// A span's ticks are in the past, so nearly all of the counter's range lies before the present.
std::int64_t DeviceClock::unwrap_past(std::uint64_t tick, const Point& known, Nanos now) const {
  if (!wraps_soon_) return unwrap(tick, known.tick);
  return unwrap(tick, tick_at(known, now) - static_cast<std::int64_t>(mask_ / 2 - mask_ / 16));
}

std::int64_t DeviceClock::tick_at(const Point& known, Nanos time) const {
  return known.tick + to_integer(static_cast<double>(time - known.time) / rate_);
}

Nanos DeviceClock::extrapolate(const Point& known, std::int64_t tick) const {
  return known.time + to_integer(static_cast<double>(tick - known.tick) * rate_);
}

Nanos DeviceClock::interpolate(std::int64_t tick) const {
  const std::size_t kept = std::min(count_, kPoints);
  std::size_t older = 0;
  while (older < kept && newest(older).tick > tick) ++older;
  if (older == 0 || older == kept) return extrapolate(newest(older == 0 ? 0 : kept - 1), tick);
  const Point& before = newest(older);
  const Point& after = newest(older - 1);
  const double share = static_cast<double>(tick - before.tick) / static_cast<double>(after.tick - before.tick);
  return before.time + part_of(after.time - before.time, share);
}

// The measured rate replaces the nominal one once it is surely the better of the two.
void DeviceClock::measure_rate() {
  const Point& first = newest(std::min(count_, kPoints) - 1);
  const Point& last = newest();
  const auto length = static_cast<double>(last.time - first.time);
  const double measured = length / static_cast<double>(last.tick - first.tick);
  const double error = (static_cast<double>(first.error + last.error) + nominal_rate_) / length;
  if (error > std::max(kDriftOfMeasuredRate, std::abs(measured / nominal_rate_ - 1) / 4)) return;
  rate_ = measured;
  is_rate_measured_ = error < kDrift;
}

void DeviceClock::calibrate(std::uint64_t tick, Nanos before, Nanos after) {
  if (before < 0 || after < before || after > Nanos{1} << 60) return;
  Point point{0, before + (after - before) / 2, (after - before + 1) / 2};
  if (is_calibrated()) {
    const Point last = newest();
    const Nanos age = point.time - last.time;
    if (age <= 0) return;
    point.tick = unwrap(tick, tick_at(last, point.time));
    const Nanos miss = std::abs(extrapolate(last, point.tick) - point.time);
    const double worst_rate = is_rate_measured_ ? kWorstMeasuredRate : kWorstNominalRate;
    if (miss > point.error + last.error + kLeastJump + to_integer(rate_) + part_of(age, worst_rate)) {
      restart();
    } else {
      // A reading that was interrupted says less than the prediction does, unless it contradicts that.
      const Nanos predicted_error = 2 * last.error + part_of(age, is_rate_measured_ ? kDriftOfMeasuredRate : kDrift);
      if (point.tick <= last.tick || (point.error > predicted_error && miss <= point.error)) return;
      if (count_ > 1 && last.time - newest(1).time < kLeastSpacing) --count_;
    }
  }
  if (!is_calibrated()) {
    inference_.reset();
    origin_ = tick;
    point.tick = 0;
  }
  points_[count_++ % kPoints] = point;
  if (count_ > 1) measure_rate();
}

// Each bound loosens with time, by the most that the clocks can drift. If the queue has been idle lately, some span
// began right after its submission, so the earliest time is the truer one. If not, the CPU has been waiting for the
// queue, and has read some span right after its end.
void DeviceClock::infer_offset(Point submitted, Point read) {
  const auto bound = [this](const Point& known, std::int64_t tick, Nanos direction) {
    const Nanos time = extrapolate(known, tick);
    return time + direction * part_of(time - known.time, kDrift);
  };
  const Inference first{submitted, read, submitted, submitted.tick, read.time};
  Inference& known = inference_ ? *inference_ : inference_.emplace(first);
  if (submitted.time > bound(known.earliest, submitted.tick, -1)) known.earliest = submitted;
  if (read.time < bound(known.latest, read.tick, 1)) known.latest = read;
  if (bound(known.earliest, submitted.tick, -1) > bound(known.latest, submitted.tick, 1) + kLeastJump) known = first;

  // A span inside another keeps that one's offset, so that it stays inside.
  if (submitted.tick >= known.busy_until) {
    if (static_cast<double>(submitted.tick - known.busy_until) * rate_ > kIdleGap) known.last_idle = read.time;
    const Nanos latest = bound(known.latest, submitted.tick, 1);
    const Nanos earliest = std::min(bound(known.earliest, submitted.tick, -1), latest);
    // Commands that run again and again give no new time of submission.
    const bool is_earliest_fresh = read.time - std::min(known.last_idle, known.earliest.time) < kIdleMemory;
    known.applied = {submitted.tick, is_earliest_fresh ? earliest : latest};
    error_ = latest - earliest;
  }
  known.busy_until = std::max(known.busy_until, read.tick);
}

std::optional<TimeRange> DeviceClock::place(std::uint64_t begin, std::uint64_t end, Nanos submitted, Nanos now) {
  const std::uint64_t ticks = (end - begin) & mask_;
  const double wrap = static_cast<double>(mask_) * rate_;
  if (ticks > (wraps_soon_ ? mask_ - mask_ / 16 : std::min(mask_ / 2, std::uint64_t{1} << 60))) return std::nullopt;
  if (wraps_soon_ && static_cast<double>(now - submitted) > wrap * 7 / 8) return std::nullopt;

  if (is_calibrated()) {
    const std::int64_t first = unwrap_past(begin, newest(), now);
    const TimeRange range{interpolate(first), interpolate(first + static_cast<std::int64_t>(ticks))};
    const Nanos beyond = std::max<Nanos>(range.to - newest().time, 0);
    error_ = newest().error + part_of(beyond, is_rate_measured_ ? kDriftOfMeasuredRate : kDrift);
    return range;
  }
  if (!inference_) origin_ = begin;
  const std::int64_t first = inference_ ? unwrap_past(begin, inference_->applied, now) : 0;
  const std::int64_t last = first + static_cast<std::int64_t>(ticks);
  infer_offset({first, submitted}, {last, now});
  const Point applied = inference_.value_or(Inference()).applied;
  return TimeRange{extrapolate(applied, first), extrapolate(applied, last)};
}

}  // namespace tacho
