// Rings, snapshots, triggers and pausing.
#include <algorithm>
#include <csignal>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

Strings snapshots_in(const Traced& traced) {
  Strings names = traced.dir.names(".tacho");
  std::erase_if(names, [](const std::string& name) { return !name.starts_with("out.snapshot-"); });
  return names;
}

void check_wrapped(const LoadedTrace& trace, std::uint64_t scopes) {
  CHECK(trace.damage.empty());
  CHECK(trace.lost == 0);
  CHECK(trace.recording.first_sequence > 0);
  CHECK(trace.recording.metadata.size() == 1);
  CHECK(trace.all(EventType::begin, "outermost").at(0).restored);
  CHECK(trace.count(EventType::begin, "outer") == 1);
  const Seen idle = trace.all(EventType::begin, std::string(1000, 'i')).at(0);
  CHECK(trace.thread_names.at(idle.thread) == "idle since the start");

  std::vector<Seen> noise = trace.all(EventType::begin, "noise");
  std::erase_if(noise, [](const Seen& seen) { return seen.restored; });
  REQUIRE(noise.size() > 30'000);
  CHECK(noise.back().arg("n").bits == scopes - 1);
  CHECK(noise.front().arg("n").bits == scopes - noise.size());
}

}  // namespace

TEST_CASE("a 1 MiB ring that wraps 100 times still has every name, thread and outer scope") {
  constexpr std::uint64_t kScopes = kSanitized ? 500'000 : 9'000'000;
  Traced traced;
  const LoadedTrace trace = traced.record({"wraps", std::to_string(kScopes)}, {"TACHO_MODE=ring", "TACHO_BUFFER=1M"});
  check_wrapped(trace, kScopes);
  CHECK(trace.count(EventType::end, "outermost") == 1);
  CHECK(std::filesystem::file_size(traced.path()) < 1 << 20);
}

TEST_CASE("a ring writes no event until asked, and gives a snapshot though its process is stopped") {
  const Traced traced;
  const auto child = traced.start({"wraps", "300000", "dies", "hang"}, {"TACHO_MODE=ring", "TACHO_BUFFER=1M"});
  child->await_output("hanging");
  CHECK(std::filesystem::file_size(traced.path()) < 1024);
  child->signal(SIGSTOP);
  REQUIRE(tacho({"snapshot", std::to_string(child->pid()), "-o", traced.dir / "now.tacho"}).status == 0);
  const LoadedTrace snapshot(traced.dir / "now.tacho");
  check_wrapped(snapshot, 300'000);
  CHECK(snapshot.ending == "snapshot");
  CHECK(snapshot.count(EventType::instant, "last") == 1);

  child->signal(SIGKILL);
  child->wait();
  check_wrapped(LoadedTrace(traced.path()), 300'000);
}

TEST_CASE("snapshots of a busy process are whole, from inside and from outside") {
  const std::string mode = GENERATE("TACHO_MODE=ring", "TACHO_MODE=stream");
  Traced traced;
  traced.record({"snapshots"}, {mode, "TACHO_BUFFER=8M"}, false);
  for (std::uint64_t i = 0; i < 5; ++i) {
    const LoadedTrace trace(traced.dir / ("now-" + std::to_string(i) + ".tacho"), false);
    CHECK(trace.damage.empty());
    CHECK(trace.count(EventType::begin, "main") == 1);
    CHECK(trace.count(EventType::end, "main") == 0);
    CHECK(trace.count(EventType::instant, "before") <= i + 1);
  }

  const auto child = traced.start({"work", "2", "2000000000"},
                                  {mode, "TACHO_BUFFER=1M", "TACHO_MAX_SIZE=8M", "TACHO_TRACE=busy.tacho"});
  REQUIRE(eventually([&] {
    return !traced.buffers.names().empty() &&
           tacho({"snapshot", std::to_string(child->pid()), "-o", traced.dir / "0"}).status == 0 &&
           LoadedTrace(traced.dir / "0", false).program_events > 0;
  }));
  for (const char* name : {"1", "2", "3"}) {
    REQUIRE(tacho({"snapshot", std::to_string(child->pid()), "-o", traced.dir / name}).status == 0);
    CHECK(LoadedTrace(traced.dir / name, false).damage.empty());
  }
}

TEST_CASE("one slow frame among 10,000 gives one snapshot, with what came before and after") {
  const std::string rule = GENERATE("main@400ms", "update@0.4s");
  const Traced traced;
  const auto child = traced.start({"frames", "500", "5000"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=" + rule});
  REQUIRE(eventually([&] { return !snapshots_in(traced).empty(); }));
  child->wait();
  REQUIRE(snapshots_in(traced) == Strings{"out.snapshot-1.tacho"});
  const LoadedTrace trace(traced.dir / "out.snapshot-1.tacho");
  CHECK(trace.all(EventType::frame).front().arg("n").bits == 1);
  CHECK(trace.all(EventType::frame).back().arg("n").bits > 5001);
  CHECK(trace.recording.ending_detail.starts_with(rule.substr(0, 4)));
}

TEST_CASE("with no slow frame there is no snapshot") {
  Traced traced;
  traced.record({"frames", "0", "5000"}, {"TACHO_MODE=ring", "TACHO_TRIGGER=main@10s"});
  CHECK(snapshots_in(traced).empty());
}

TEST_CASE("a slow scope just before a crash gives its snapshot") {
  const Traced traced;
  CHECK(traced.run({"sleepy_frames", "1", "1", "dies", "segv"}, {"TACHO_TRIGGER=sleep@500us"}).signal == SIGSEGV);
  CHECK(snapshots_in(traced).size() == 1);
}

TEST_CASE("triggers are limited in rate and number, and one that is due at exit is still saved") {
  Traced hasty;
  hasty.record({"triggers", "50"}, {"TACHO_TRIGGER_AFTER=1h"});
  REQUIRE(snapshots_in(hasty).size() == 1);
  const LoadedTrace trace(hasty.dir / "out.snapshot-1.tacho");
  CHECK(trace.recording.ending_detail == "timeout");
  CHECK(trace.program_events == 51);

  Traced steady;
  steady.record({"triggers", "20"}, {"TACHO_TRIGGER_AFTER=0", "TACHO_TRIGGER_INTERVAL=1ms", "TACHO_TRIGGER_LIMIT=3"});
  CHECK(snapshots_in(steady).size() == 3);
}

TEST_CASE("tacho resume and tacho pause switch a running process") {
  const std::string writer = GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none");
  const Traced traced;
  const auto child = traced.start({"echoes", "1000000"}, {"TACHO_PAUSED=1", writer});
  int line = 0;
  const auto echo = [&] {
    child->tell("\n");
    child->await_output("line " + std::to_string(++line) + "\n");
    return line;
  };
  // Without a writer thread, only a trace point hears the request.
  const auto ask = [&](const char* command) {
    Child asking({"sh", "-c", R"("$0" "$1" "$2"; echo $?)", TACHO_COMMAND, command, std::to_string(child->pid())});
    REQUIRE(
        eventually([&] { return echo() != 0 && !numbers_in(asking.out()).empty() && asking.out().ends_with("0\n"); }));
  };

  const int paused = echo();
  ask("resume");
  const int resumed = echo();
  ask("pause");
  const int paused_again = echo();
  child->signal(SIGTERM);
  child->wait();

  const std::vector<Seen> lines = LoadedTrace(traced.path()).all(EventType::instant);
  const auto has = [&](int n) {
    return std::ranges::any_of(lines, [n](const Seen& seen) { return static_cast<int>(seen.arg("n").bits) == n; });
  };
  CHECK(!has(paused));
  CHECK(has(resumed));
  CHECK(!has(paused_again));
}

}  // namespace tacho::test
