#include "collectors/stalls/watch_plan.hpp"

#include <algorithm>
#include <random>

#include "tests/support/catch.hpp"

namespace tacho::test {
namespace {

// Plays the writer's part for one thread, whose life is made up: it records an event, runs, and then waits.
class Simulation {
 public:
  explicit Simulation(bool in_scope, double shortage = 0) : shortage_(shortage) { thread_.in_scope = in_scope; }

  // Returns whether the wait was inspected before it ended.
  bool play(Nanos run, Nanos wait, bool records = true) {
    const Nanos start = now_;
    const Nanos cpu_before = std::exchange(cpu_time_, cpu_time_ + run);
    if (records) event_ = start;
    now_ += run + wait;
    bool caught = false;
    for (; look_ < now_; last_look_ = std::exchange(look_, next_look_)) {
      next_look_ = look_ + check_interval();
      if (thread_.last_event != event_) thread_.note_event(event_, last_look_);
      if (caught) continue;
      const WatchedThread::Step step = next_step();
      if (look_ >= step.from) {
        const Nanos ran = thread_.note_cpu_time(cpu_before + std::min(look_ - start, run), look_);
        caught = ran == 0 && step.inspects;
      }
      if (!caught) next_look_ = std::clamp(next_step().by, look_ + kMillisecond / 2, next_look_);
    }
    return caught;
  }

 private:
  [[nodiscard]] WatchedThread::Step next_step() const {
    return thread_.next_step(thread_.threshold(shortage_, 120 * kMillisecond));
  }

  double shortage_;
  WatchedThread thread_{};
  Nanos now_ = kSecond;
  Nanos cpu_time_ = 0;
  Nanos event_ = 0;
  Nanos last_look_ = kSecond;
  Nanos look_ = kSecond;
  Nanos next_look_ = 0;
};

Nanos between(std::mt19937& random, Nanos least, Nanos most) {
  return std::uniform_int_distribution<Nanos>(least, most)(random);
}

}  // namespace

TEST_CASE("every wait of 20 ms in a scope is inspected, whenever it begins") {
  std::mt19937 random(1);  // NOLINT(cert-msc51-cpp)
  Simulation simulation(true);
  for (int round = 0; round < 5000; ++round) {
    const Nanos run = between(random, kMicrosecond, round % 2 == 0 ? kMillisecond : 60 * kMillisecond);
    CAPTURE(round, run);
    REQUIRE(simulation.play(run, 20 * kMillisecond, round % 3 != 2));
  }
}

TEST_CASE("a wait of one frame at 60 Hz is not inspected") {
  std::mt19937 random(2);  // NOLINT(cert-msc51-cpp)
  Simulation simulation(true);
  for (int round = 0; round < 5000; ++round) {
    const Nanos run = between(random, kMicrosecond, 10 * kMillisecond);
    REQUIRE_FALSE(simulation.play(run, 16'700 * kMicrosecond - run));
  }
}

TEST_CASE("many short waits without an event do not pass for a long one") {
  for (const bool in_scope : {true, false}) {
    Simulation simulation(in_scope);
    simulation.play(kMicrosecond, kMicrosecond);
    for (int round = 0; round < 20'000; ++round)
      REQUIRE_FALSE(simulation.play(10 * kMicrosecond, 2 * kMillisecond, false));
  }
}

TEST_CASE("routine waits are passed over outside scopes and when the budget is low, but an unusual one is not") {
  for (Simulation simulation : {Simulation(false), Simulation(true, 0.1)}) {
    int caught = 0;
    for (int round = 0; round < 1000; ++round) caught += simulation.play(kMicrosecond, 30 * kMillisecond) ? 1 : 0;
    CHECK(caught >= 1);
    CHECK(caught <= 5);
    CHECK(simulation.play(kMicrosecond, 150 * kMillisecond));
  }
}

TEST_CASE("a thread that seldom waits is inspected in time even when the budget is nearly spent") {
  Simulation simulation(true, 0.99);
  for (int round = 0; round < 100; ++round) {
    for (int job = 0; job < 200; ++job) simulation.play(kMillisecond, 0);
    REQUIRE(simulation.play(kMicrosecond, 20 * kMillisecond));
  }
}

TEST_CASE("a wait that may be a hang is inspected however usual it is") {
  Simulation simulation(false, 1);
  for (int round = 0; round < 50; ++round) REQUIRE(simulation.play(kMicrosecond, kHangThreshold + 2 * kMillisecond));
}

TEST_CASE("an allowance grows back at its share of the time, up to its capacity") {
  CpuBudget allowance(1000);
  allowance.refill(100 * kSecond);
  CHECK(allowance.shortage() == 0);
  allowance.spend(CpuBudget::kCapacity + kMillisecond);
  allowance.refill(101 * kSecond);
  CHECK(allowance.is_spent());
  allowance.refill(102 * kSecond);
  CHECK_FALSE(allowance.is_spent());
  CHECK(allowance.shortage() == 0.75);
}

}  // namespace tacho::test
