// Timestamps against CLOCK_MONOTONIC: the machine's own, and made-up clocks that misbehave.
#include <algorithm>
#include <cmath>
#include <filesystem>

#include "formats/buffer/anchor_line.hpp"
#include "platform/mapping.hpp"
#include "sdk/buffer/timeline.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

constexpr Nanos kFarFuture = Nanos{1} << 62;

constexpr Nanos kTolerance = 2 * kMicrosecond;

// A counter of about 3 GHz, and clocks that can be moved apart from it.
class MadeClock final : public TimeSource {
 public:
  void pass(Nanos nanos) {
    time_ += nanos;
    wall_ += nanos;
    raw_ += static_cast<long double>(nanos) * ticks_per_nano;
  }
  void move_counter(Nanos nanos) { raw_ += static_cast<long double>(nanos) * ticks_per_nano; }
  void move_wall(Nanos nanos) { wall_ += nanos; }

  [[nodiscard]] std::uint64_t raw() const { return static_cast<std::uint64_t>(raw_); }
  [[nodiscard]] Nanos time() const { return time_; }
  // Real samples are off by some tens of nanoseconds.
  [[nodiscard]] Sample sample() const override { return {raw(), time_ + static_cast<Nanos>(raw() % 61) - 30, wall_}; }

  [[nodiscard]] bool uses_counter() const override { return true; }

  long double ticks_per_nano = 2.9993L;

 private:
  long double raw_ = 1e15L;
  Nanos time_ = 1000 * kSecond;
  Nanos wall_ = 1'700'000'000 * kSecond;
};

// Stamps events as a recording thread does, and converts them as an encoder does.
class MadeRecording {
 public:
  MadeRecording() {
    timeline_.start(buffer_);
    clock.pass(300 * kMicrosecond);
    timeline_.anchor();
  }

  void record(int events, Nanos apart) {
    for (int i = 0; i < events; ++i) {
      clock.pass(apart);
      const auto raw = [this] { return base_.uses_counter() ? clock.raw() : base_.base.rate.ticks(clock.time()); };
      if (!base_.covers(raw()) && !base_.check(raw(), clock.time(), kFarFuture))
        base_.rebase(timeline_.read(base_.last_agreement()), kFarFuture);
      events_.emplace_back(base_.base.tick + (raw() - base_.base.raw), clock.time());
    }
  }

  // Of the events since the last call. After a kill there is no closing anchor.
  Nanos worst_error(bool killed) {
    if (!killed) timeline_.anchor();
    const auto line = std::make_unique<AnchorLine>();
    line->load(buffer_.header());
    Nanos worst = 0;
    for (const auto& [tick, time] : std::exchange(events_, {}))
      worst = std::max(worst, std::abs(line->time_of(tick) - time));
    return worst;
  }

  [[nodiscard]] bool counter_has_failed() const { return timeline_.counter_has_failed(); }

  MadeClock clock;

 private:
  BufferLayout layout_{1 << 16, 1 << 16};
  Mapping memory_ = Mapping::anonymous(layout_.size);
  Buffer buffer_ = Buffer::create(memory_.bytes(), layout_);
  TickTimeline timeline_{clock};
  TimeBase base_{};
  std::vector<std::pair<Ticks, Nanos>> events_;
};

}  // namespace

TEST_CASE("times are within 2 us of CLOCK_MONOTONIC in short, long and killed runs") {
  const std::string setting = GENERATE("TACHO_CLOCK=tsc", "TACHO_CLOCK=os", "TACHO_WRITER=none");
  const Strings scenario = GENERATE(Strings{"bracketed", "10", "0"}, Strings{"bracketed", "20", "30000"},
                                    Strings{"bracketed", "20", "500", "killed"});
  CAPTURE(setting, scenario);
  const Traced traced;
  const std::vector<std::int64_t> bounds = numbers_in(traced.run(scenario, {setting}).out);
  const std::vector<Seen> instants = LoadedTrace(traced.path()).all(EventType::instant);
  REQUIRE(instants.size() == std::stoul(scenario[1]));
  for (std::size_t i = 0; i < instants.size(); ++i) {
    CHECK(instants[i].time >= bounds.at(2 * i) - kTolerance);
    CHECK(instants[i].time <= bounds.at(2 * i + 1) + kTolerance);
  }
}

TEST_CASE("times hold in a run of a millisecond and in one of days") {
  const bool killed = GENERATE(false, true);
  MadeRecording made;
  for (const Nanos apart : {10 * kMicrosecond, kMillisecond, 70 * kMillisecond, 3600 * kSecond, kMicrosecond}) {
    CAPTURE(killed, apart);
    made.record(100, apart);
    CHECK(made.worst_error(killed) < kTolerance);
  }
}

TEST_CASE("times follow a clock that starts to drift by 100 ppm") {
  MadeRecording made;
  made.record(1000, kMillisecond);
  made.clock.ticks_per_nano *= 1.0001L;
  made.record(200, kMillisecond);
  CHECK(made.worst_error(false) < 10 * kMicrosecond);
  made.record(3000, kMillisecond);
  CHECK(made.worst_error(false) < kTolerance);
}

TEST_CASE("a suspend or a step of the counter moves no event") {
  const auto [counter, wall] = GENERATE(table<Nanos, Nanos>({{3600 * kSecond, 3600 * kSecond},    // it ran on
                                                             {-300'000 * kSecond, 60 * kSecond},  // it was reset
                                                             {-kSecond, 0},
                                                             {0, -3600 * kSecond}}));  // only the date was set
  CAPTURE(counter, wall);
  MadeRecording made;
  made.record(1234, kMillisecond);
  made.clock.move_counter(counter);
  made.clock.move_wall(wall);
  made.record(1234, kMillisecond);
  CHECK(made.worst_error(false) < kTolerance);
  CHECK(made.counter_has_failed() == (wall == 0));
}

TEST_CASE("a counter that steps by a few milliseconds is given up, and moves no event") {
  const Nanos step = GENERATE(-20 * kMillisecond, -2 * kMillisecond, 2 * kMillisecond, 20 * kMillisecond);
  const int naps_before = GENERATE(1, 110, 119);
  CAPTURE(step, naps_before);
  MadeRecording made;
  made.record(naps_before, 5 * kMillisecond);
  // As between two CPUs whose counters differ.
  for (int hop = 0; hop < 50; ++hop) {
    made.clock.move_counter(hop % 2 == 0 ? step : -step);
    made.record(1, 5 * kMillisecond);
  }
  CHECK(made.counter_has_failed());
  CHECK(made.worst_error(false) < kTolerance);
}

TEST_CASE("a thread whose counter differs between CPUs or goes back gets true times and a note") {
#ifndef __x86_64__
  skip("only x86 can trap a read of the counter");
#endif
  require_ptrace();
  const std::string mode = GENERATE("core", "step");
  CAPTURE(mode);
  const Traced traced;
  // It is 10 to 30 ms, at the rates that counters have.
  REQUIRE(traced.run({"skewed_counter", mode, "-50000000"}, {"TACHO_CLOCK=tsc", "TACHO_COLLECT=none"}).status == 0);
  const LoadedTrace trace(traced.path());
  const std::vector<Seen> naps = trace.all(EventType::end, "nap");
  REQUIRE(naps.size() == 30);
  for (const Seen& nap : naps) CHECK(nap.time - nap.begin >= 5 * kMillisecond);
  CHECK(std::ranges::any_of(trace.recording.notes, [](const std::string& note) {
    return note.find("differs between CPUs") != std::string::npos;
  }));
}

TEST_CASE("a counter is kept while NTP slews the clock") {
  MadeRecording made;
  made.record(1000, kMillisecond);
  made.clock.ticks_per_nano *= 1.08L;
  made.record(1000, 5 * kMillisecond);
  CHECK(!made.counter_has_failed());
}

}  // namespace tacho::test
