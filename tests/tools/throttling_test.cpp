// How `explain` divides waits for a CPU between a cgroup's quota and a busy machine.
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

// Twenty frames of 1 ms. In the eleventh, "first" waits 40 ms for a CPU and "second" 30 ms. In the twelfth, "first"
// waits 20 ms. Times are in microseconds.
class WaitingFrames : public MadeTrace {
 public:
  WaitingFrames() {
    const Stream main = builder.thread(100, "main");
    known(1, 200'000);
    Nanos time = 1000;
    for (int frame = 0; frame <= 20; ++frame, time += 600) {
      builder.add(main, time * kMicrosecond, {"frame", "main"});
      time = play_scope(main, "first", time, frame == 10 ? 40'000 : frame == 11 ? 20'000 : 0);
      time = play_scope(main, "second", time, frame == 10 ? 30'000 : 0);
    }
  }

  void throttled(Nanos time, Nanos amount) {
    for (const Nanos value : {Nanos{0}, amount}) {
      builder.add(
          builder.collector(), time * kMicrosecond,
          {"counter", "cgroup_throttled", {unsigned_value("value", static_cast<std::uint64_t>(value * kMicrosecond))}});
    }
  }
  Json slowest() { return json_of(tacho("explain", {"--json"}))["slowest"]; }

 private:
  Nanos play_scope(const Stream& main, const std::string& name, Nanos time, Nanos wait) {
    scope(main, time + 100, time + 200 + wait, name);
    if (wait > 0) {
      preempted(100, time + 150);
      runs(100, time + 150 + wait);
    }
    return time + 200 + wait;
  }
};

}  // namespace

TEST_CASE_METHOD(WaitingFrames, "explain: throttling goes to the scope that it fell in, and not to the next frame") {
  throttled(70'000, 30'000);
  const Json frames = slowest();
  check_members(frames.at(0)["causes"].at(0), R"({"scope": "first", "kind": "preempted", "excess_ns": 40000000})");
  check_members(frames.at(0)["causes"].at(1), R"({"scope": "second", "kind": "throttled", "excess_ns": 30000000})");
  CHECK(frames.at(1)["causes"].size() == 1);
  check_members(frames.at(1)["causes"].at(0), R"({"scope": "first", "kind": "preempted", "excess_ns": 20000000})");
}

TEST_CASE_METHOD(WaitingFrames, "explain: a frame is never throttled for longer than it waited") {
  throttled(90'000, 160'000);
  const Json frames = slowest();
  CHECK(frames.at(0).dump().find("throttled") == std::string::npos);
  check_members(frames.at(1)["causes"].at(0), R"({"scope": "first", "kind": "throttled", "excess_ns": 20000000})");
  CHECK(tacho("explain", {"--ignore-preemption"}).out.find("throttled") == std::string::npos);
}

}  // namespace tacho::test
