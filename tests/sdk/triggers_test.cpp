// TACHO_TRIGGER's rules, and the limits on what triggers save.
#include <filesystem>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

struct Triggered : Traced {
  [[nodiscard]] std::string snapshot(int number) const {
    return dir / ("out.snapshot-" + std::to_string(number) + ".tacho");
  }
  [[nodiscard]] std::size_t snapshots() const { return dir.names(".tacho").size() - 1; }
  [[nodiscard]] std::string reason(int number = 1) const {
    return LoadedTrace(snapshot(number)).recording.ending_detail;
  }
  void await_snapshot(int number) const {
    REQUIRE(eventually([&] { return std::filesystem::exists(snapshot(number)); }));
  }
  [[nodiscard]] std::string info() const { return tacho({"info", path()}).out; }
};

bool has(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace

TEST_CASE_METHOD(Triggered, "a rule with a pattern times each frame series by itself") {
  record({"two_series"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=*@190ms"});
  REQUIRE(snapshots() == 1);
  CHECK(reason().starts_with("main took "));
}

TEST_CASE_METHOD(Triggered, "frames that threads mark in turns are not taken for one slow frame") {
  record({"frames_handed_over"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=main@380ms"});
  CHECK(snapshots() == 0);
}

TEST_CASE_METHOD(Triggered, "a slow frame that begins and ends on different threads triggers") {
  record({"slow_frame_across_threads"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=main@50ms"});
  CHECK(snapshots() == 1);
}

TEST_CASE_METHOD(Triggered, "the time across a pause is no slow frame and no hang") {
  record({"frames_around_a_pause"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=main@150ms"});
  CHECK(snapshots() == 0);
}

TEST_CASE_METHOD(Triggered, "a hang triggers while it lasts, and its end replaces that snapshot") {
  const std::string kind = GENERATE("scope", "frame", "span", "fiber");
  CAPTURE(kind);
  const auto child = start({"stays_open", kind}, {"TACHO_MODE=ring", "TACHO_TRIGGER=request@20ms",
                                                  "TACHO_TRIGGER_AFTER=0", "TACHO_TRIGGER_INTERVAL=10min"});
  await_snapshot(1);
  CHECK(reason().starts_with("request had not ended after "));
  CHECK(child->wait().status == 0);
  CHECK(snapshots() == 1);
  CHECK(reason().starts_with("request took "));
}

TEST_CASE_METHOD(Triggered, "a hang that comes too soon after a trigger gets one snapshot when the interval is over") {
  const auto child = start({"stays_open", "late"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=request@20ms",
                                                    "TACHO_TRIGGER_AFTER=0", "TACHO_TRIGGER_INTERVAL=500ms"});
  await_snapshot(2);
  CHECK(reason(1) == "earlier");
  CHECK(reason(2).starts_with("request had not ended after "));
  CHECK(!eventually([&] { return snapshots() > 2; }, std::chrono::milliseconds(1000)));
}

TEST_CASE_METHOD(Triggered, "a fiber's scope is timed across turns and threads") {
  const Strings settings = {"TACHO_MODE=ring", "TACHO_TRIGGER=request@300ms", "TACHO_CATEGORIES=-verbose"};
  SECTION("it triggers when it is slow in a later turn") {
    record({"fiber_request", "310", "0"}, settings);
    REQUIRE(snapshots() == 1);
    CHECK(reason().starts_with("request took "));
  }
  SECTION("it does not when only the scope around it is slow") {
    record({"fiber_request", "0", "310"}, settings);
    CHECK(snapshots() == 0);
  }
}

TEST_CASE_METHOD(Triggered, "a slow scope is found after many turns of fibers") {
  record({"many_fiber_turns"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=request@20ms,quick@1min"}, false);
  CHECK(snapshots() == 1);
  CHECK(!has(info(), "too many"));
}

TEST_CASE_METHOD(Triggered, "a rule can spell a C++ name") {
  const std::string name =
      GENERATE("Physics::update", "load<Mesh, 4>", "Set::operator<", "Set::operator,", "f(int, int)");
  record({"named_naps", name, "1"}, {"TACHO_TRIGGER=*@1h, " + name + "@1ms,*@2h"});
  REQUIRE(snapshots() == 1);
  CHECK(reason().starts_with(name + " took "));
}

TEST_CASE_METHOD(Triggered, "a rule that matches no name is reported at exit and by info") {
  const Result result = run({"named_naps", "Physics::update", "1"}, {"TACHO_TRIGGER=update@1ms,*::update@1h"});
  CHECK(result.status == 0);
  for (const std::string& text : {result.err, info()}) {
    CHECK(has(text, "has matched the name in 'update@1ms'"));
    CHECK(!has(text, "*::update"));
  }
}

TEST_CASE_METHOD(Triggered, "a rule that matches no name is reported while the process runs") {
  const auto child = start({"stays_open", "scope"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=reqest@1ms"});
  CHECK(eventually([&] { return has(info(), "'reqest@1ms'"); }));
}

TEST_CASE_METHOD(Triggered, "triggers go on past 100 snapshots, and the oldest are removed") {
  record({"triggers", "130"}, {"TACHO_TRIGGER_AFTER=0", "TACHO_TRIGGER_INTERVAL=0"});
  CHECK(snapshots() == 100);
  CHECK(!std::filesystem::exists(snapshot(30)));
  CHECK(std::filesystem::exists(snapshot(130)));
  CHECK(has(info(), "30 older snapshots were removed"));
}

TEST_CASE_METHOD(Triggered, "info counts the triggers that were passed over") {
  SECTION("for the interval") {
    record({"named_naps", "request", "10"}, {"TACHO_TRIGGER=request@1ms", "TACHO_TRIGGER_INTERVAL=1h"});
    CHECK(snapshots() == 1);
    CHECK(has(info(), "9 triggers were passed over"));
  }
  SECTION("for the limit") {
    record({"triggers", "10"}, {"TACHO_TRIGGER_AFTER=0", "TACHO_TRIGGER_INTERVAL=0", "TACHO_TRIGGER_LIMIT=3"});
    CHECK(snapshots() == 3);
    CHECK(has(info(), "7 triggers were passed over, since TACHO_TRIGGER_LIMIT"));
  }
}

}  // namespace tacho::test
