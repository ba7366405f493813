#include "sdk/buffer/timeline.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <numeric>

namespace tacho {
namespace {

constexpr Nanos kLongestBetweenAnchors = 100 * kMillisecond;
constexpr Ticks kFirstTick{1ULL << 32};

// A record holds its offset in 32 bits, and may lie a window beyond the horizon.
constexpr std::uint64_t kLongestHorizon = 1ULL << 31;

// Two readings of the OS's clock that are closer than this had no interrupt between them.
constexpr Nanos kUninterruptedWidth = 400;
// No real counter moves in larger steps, so a larger common divisor is chance.
constexpr std::uint64_t kLargestStep = 1000;

}  // namespace

MachineClock::MachineClock(Settings::Clock wanted) {
  if (wanted == Settings::Clock::os) return;
  if (wanted == Settings::Clock::best || !counter_readable()) why_no_counter_ = counter_distrust();
  counter_ = why_no_counter_.empty();
}

TimeSource::Sample MachineClock::sample() const {
  Sample best{};
  if (!counter_) {
    best.time = monotonic_now();
    best.raw = static_cast<std::uint64_t>(best.time);
  }
  // The counter is read between two readings of the OS's clock. The closest pair is the least likely to include an
  // interrupt.
  Nanos best_width = std::numeric_limits<Nanos>::max();
  for (int tries = 0; counter_ && tries < (best_width < kUninterruptedWidth ? 3 : 20); ++tries) {
    const Nanos before = monotonic_now();
    const std::uint64_t raw = read_counter_in_order();
    const Nanos width = monotonic_now() - before;
    if (width >= best_width) continue;
    best_width = width;
    best = {raw, before + width / 2, 0};
  }
  const Nanos wall = wall_now();
  best.wall = wall - (monotonic_now() - best.time);
  return best;
}

std::uint32_t MachineClock::measure_step() const {
  // The step is the greatest common divisor of delays of many lengths. A wrong result makes the trace larger, but no
  // less exact.
  std::uint64_t step = 0;
  for (int round = 0; round < 48 && step != 1; ++round) {
    const std::uint64_t before = read();
    for (volatile int spin = 0; spin < 7 * round;) spin = spin + 1;
    step = std::gcd(step, read() - before);
  }
  return step == 0 || step > kLargestStep ? 1 : static_cast<std::uint32_t>(step);
}

void TickTimeline::start(const Buffer& buffer) {
  buffer_ = buffer;
  const TimeSource::Sample sample = source_.sample();
  const Anchor first{kFirstTick, sample.time, sample.wall};
  started_ = sample.time;
  state_.store({first, first, first, count(kFirstTick) - sample.raw, 0, {}});
  buffer_.add_anchor(first);
}

Rate TickTimeline::State::rate() const {
  if (failed != 0) return failed_rate;
  return Rate::joins(reference, last) ? Rate(reference, last) : Rate();
}

TimeSource::Sample TickTimeline::sample_in(const State& state) const {
  TimeSource::Sample sample = source_.sample();
  if (state.failed != 0) sample.raw = state.failed_rate.ticks(sample.time);
  return sample;
}

TickTimeline::Jump TickTimeline::find_jump(const State& state, const TimeSource::Sample& sample,
                                           const Anchor& agreement) {
  if (state.failed != 0) return Jump::none;
  const bool wall_jumped = std::abs(sample.wall - state.last.wall - (sample.time - state.last.time)) > kMillisecond;
  const auto jumped_since = [&](const Anchor& earlier, Nanos noise) {
    const std::uint64_t ticks = sample.raw + state.offset - count(earlier.tick);
    const Nanos elapsed = sample.time - earlier.time;
    if (static_cast<std::int64_t>(ticks) < 0) return true;
    if (state.reference.tick == state.last.tick) return false;
    // NTP may slew the clock by a tenth. A smaller error counts where the wall clock has jumped too, as in a suspend.
    return std::abs(state.rate().nanos(ticks) - elapsed) > noise + elapsed / (wall_jumped ? 1000 : 8);
  };
  // The thread's last check of the counter is often newer than the last anchor, so smaller jumps can be detected from
  // it.
  constexpr Nanos kSampleNoise = 50 * kMicrosecond;
  const bool jumped = jumped_since(state.last, kSampleNoise) ||
                      (agreement.time != 0 && jumped_since(agreement, kSampleNoise + 2 * TimeBase::kTolerance));
  if (!jumped) return Jump::none;
  return wall_jumped ? Jump::suspend : Jump::fault;
}

void TickTimeline::add_anchor(const Anchor& agreement) {
  const TimedLock held(anchoring_);
  if (!held) return;
  State state = state_.load();
  TimeSource::Sample sample = sample_in(state);
  if (sample.time <= state.last.time) return;
  if (const Jump jump = find_jump(state, sample, agreement); jump != Jump::none) {
    const Rate rate = state.rate();
    if (jump == Jump::fault && source_.uses_counter()) {
      state.failed = 1;
      state.failed_rate = rate;
      sample.raw = rate.ticks(sample.time);
    }
    state.offset = count(state.last.tick) + rate.ticks(sample.time - state.last.time) + 1 - sample.raw;
  }
  const Anchor anchor{Ticks{sample.raw + state.offset}, sample.time, sample.wall};
  if (!Rate::joins(state.last, anchor)) return;
  state.last = anchor;
  if (anchor.time - state.next_reference.time > kSecond) state.reference = std::exchange(state.next_reference, anchor);
  buffer_.add_anchor(anchor);
  state_.store(state);
}

void TickTimeline::anchor(Nanos unless_within) {
  if (unless_within == 0 || monotonic_now() - state_.load().last.time > unless_within) add_anchor({});
}

TimeReading TickTimeline::read(const Anchor& agreement) {
  // The state is loaded first, so that its anchor is older than the sample.
  State state = state_.load();
  TimeSource::Sample sample = sample_in(state);

  // Early in a recording the rate is imprecise, so anchors are more frequent and the horizon is shorter. The second
  // round is for a thread that moved to a CPU with a different counter during the first.
  const Nanos age = sample.time - started_;
  bool due = sample.time - state.last.time > std::min(kLongestBetweenAnchors, age / 2);
  for (int round = 0; round < 2 && (due || find_jump(state, sample, agreement) != Jump::none); ++round) {
    add_anchor(agreement);
    state = state_.load();
    sample = sample_in(state);
    due = false;
  }

  const Rate rate = state.rate();
  const std::uint64_t horizon = rate.ticks(std::clamp(4 * age, kMillisecond / 2, kLongestBetweenAnchors));
  const RawClock working = source_.uses_counter() ? RawClock::counter : RawClock::os;
  return {.raw = sample.raw,
          .tick = Ticks{sample.raw + state.offset},
          .time = sample.time,
          .horizon = std::clamp<std::uint64_t>(horizon, 1024, kLongestHorizon),
          .rate = rate,
          .clock = state.failed != 0 ? RawClock::scaled_os : working};
}

}  // namespace tacho
