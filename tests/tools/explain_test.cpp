#include <unistd.h>

#include <array>
#include <filesystem>
#include <utility>

#include "tests/support/traced.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

// The program gives up root before its first event.
class Planted : public Traced {
 public:
  Planted() {
    require_perf_events();
    for (const TempDir* folder : {&dir, &buffers})
      std::filesystem::permissions(*folder / "", std::filesystem::perms::all);
  }

  // The first cause of the slowest one, which is required to be the planted one.
  Json first_cause(const std::string& file = "") {
    const std::string trace = file.empty() ? path() : file;
    text = tacho({"explain", trace}).out;
    INFO(text);
    slowest = json_of(tacho({"explain", trace, "--json"}))["slowest"].at(0);
    REQUIRE(slowest["args"]["number"] == 120);
    return slowest["causes"].at(0);
  }
  Json plant(const std::string& cause, const Strings& settings = {}) {
    record({"planted_frame", cause, user}, settings, false);
    return first_cause();
  }
  [[nodiscard]] bool says(const std::string& words) const {
    UNSCOPED_INFO(text);
    return text.find(words) != std::string::npos;
  }

  // On a busy machine, more work also means more time waiting for a CPU.
  [[nodiscard]] Json running_in(const std::string& scope) const {
    INFO(text);
    CHECK(slowest["causes"].at(0)["scope"] == scope);
    Json cause = row_with(slowest["causes"], "kind", "running");
    CHECK(cause["scope"] == scope);
    return cause;
  }

  // A sanitizer cannot look for leaks in a process that has changed its user.
  const std::string user = geteuid() == 0 && !kSanitized ? "nobody" : "unchanged";
  Json slowest;
  std::string text;
};

// Twenty frames of 1 ms, with a scope of 100 us. In the eleventh, the scope takes 50 ms longer.
class MadeFrames : public MadeTrace {
 public:
  static constexpr Nanos kSlowScope = 11'100;
  explicit MadeFrames(const std::string& name = "step") {
    const Stream main = builder.thread(100, "main");
    Nanos time = 1000;
    for (int frame = 0; frame <= 20; ++frame, time += 1000) {
      builder.add(main, time * kMicrosecond, {"frame", "main"});
      const Nanos begin = time + 100;
      if (frame == 10) time += 50'000;
      scope(main, begin, time + 200, name);
    }
  }
  Json causes() { return json_of(tacho("explain", {"--json"}))["slowest"].at(0)["causes"]; }
};

}  // namespace

TEST_CASE_METHOD(Planted, "explain: more work") {
  plant("work");
  check_members(running_in("step"), R"({"more_often": false, "calls": 1})");
  CHECK(says("\"step\" ran longer"));
  CHECK(says("enemies 900 (typically 10)"));
  CHECK(json_of(tacho({"explain", path(), "STEP", "--json"}))["slowest"].at(0)["type"] == "scope");
}

TEST_CASE_METHOD(Planted, "explain: more calls") {
  plant("calls");
  check_members(running_in("step"), R"({"more_often": true, "calls": 4000, "typical_calls": 2})");
  CHECK(says("ran more often: 4,000 calls"));
}

TEST_CASE_METHOD(Planted, "explain: a sleep") {
  const Json cause = plant("sleep");
  check_members(cause, R"({"scope": "poll", "kind": "blocked"})");
  CHECK(cause["excess_ns"] > 350 * kMillisecond);
  // A process that has changed its user may not inspect its own threads, and so records no stall.
  CHECK(says(cause["stalls"].empty() ? "DISPATCHER" : "clock_nanosleep"));
}

TEST_CASE_METHOD(Planted, "explain: CPU contention") {
  const Json cause = plant("contention");
  check_members(cause, R"({"scope": "simulate", "kind": "preempted"})");
  check_members(cause["waited_for"].at(0)["meanwhile"].at(0), R"({"scope": "spin", "thread_name": "rival"})");
}

TEST_CASE_METHOD(Planted, "explain: a long wait for the CPU after a short sleep") {
  check_members(plant("late wake"), R"({"scope": "nap", "kind": "preempted"})");
}

TEST_CASE_METHOD(Planted, "explain: a held lock, whose holder waits for another") {
  const Json cause = plant("lock");
  check_members(cause, R"({"scope": "move", "kind": "lock"})");
  check_members(cause["waited_for"].at(0),
                R"({"relation": "lock_holder", "name": "world", "scope": "save", "thread_name": "saver"})");
  check_members(cause["waited_for"].at(0)["meanwhile"].at(0), R"({"scope": "write", "kind": "lock"})");
  check_members(cause["waited_for"].at(1), R"({"name": "disk", "scope": "flush log"})");
  check_members(cause["waited_for"].at(1)["meanwhile"].at(0), R"({"kind": "blocked"})");
}

TEST_CASE_METHOD(Planted, "explain: a burst of page faults") {
  plant("faults", {"TACHO_COLLECT=count:page-faults+PROFILE"});
  const Json cause = running_in("fill");
  const Json faults = named(cause["counters"], "page-faults");
  CHECK(faults["value"] >= (512 << 20) / 65536);
  CHECK(faults["typical"] < 100);
  CHECK(says("page-faults"));
}

TEST_CASE_METHOD(Planted, "explain: a late job") {
  const Json cause = plant("job");
  check_members(cause, R"({"scope": "join", "kind": "blocked"})");
  check_members(cause["waited_for"].at(0), R"({"relation": "job", "name": "job", "id": "0xf1", "scope": "decode"})");
  check_members(cause["waited_for"].at(0)["meanwhile"].at(0), R"({"scope": "read", "kind": "blocked"})");
}

TEST_CASE_METHOD(Planted, "explain: a queued request, or a parked fiber") {
  const bool fibers = GENERATE(false, true);
  record({"planted_queue", fibers ? "fiber" : "span", user}, {}, false);
  const Json cause = first_cause();
  check_members(cause, R"({"scope": "request", "kind": "suspended"})");
  check_members(cause["waited_for"].at(0), R"({"relation": "resumer", "thread_name": "worker"})");
  check_members(cause["waited_for"].at(0)["meanwhile"].at(0), R"({"scope": "compact"})");
}

TEST_CASE_METHOD(Planted, "explain: a span that no thread is known to work for") {
  record({"planted_queue", "bare", user}, {}, false);
  const Json link = first_cause()["waited_for"].at(0);
  check_members(link, R"({"relation": "finisher", "thread_name": "worker"})");
  check_members(link["meanwhile"].at(0), R"({"scope": "compact"})");
  CHECK(says("TRACE_ASYNC_SCOPE"));
}

TEST_CASE_METHOD(Planted, "explain: a deadlock, in a killed process") {
  const std::string collect = GENERATE("TACHO_COLLECT=", "TACHO_COLLECT=none");
  CHECK(run({"planted_frame", "deadlock", user}, {collect}).status != 0);
  const Json cause = first_cause();
  check_members(cause, R"({"scope": "move", "kind": "lock", "deadlock": true})");
  CHECK(cause["waited_for"].size() == 2);
}

TEST_CASE_METHOD(Planted, "explain: a snapshot") {
  record({"planted_frame", "sleep", user}, {"TACHO_MODE=ring", "TACHO_TRIGGER=main@390ms"}, false);
  check_members(first_cause(dir / "out.snapshot-1.tacho"), R"({"scope": "poll", "kind": "blocked"})");
  CHECK(text.starts_with("This snapshot was triggered by: main took"));
}

TEST_CASE_METHOD(Planted, "explain: the frame in which the program crashed") {
  CHECK(run({"planted_frame", "hang", user}).status != 0);
  check_members(first_cause(), R"({"scope": "stuck"})");
  CHECK(slowest["open"] == true);
  CHECK(says("had not ended after"));
}

TEST_CASE_METHOD(MadeFrames, "explain: without switches, the kind is unknown and the setting is named") {
  CHECK(causes().size() == 1);
  check_members(causes().at(0), R"({"scope": "step", "kind": "unknown", "excess_ns": 50000000, "typical_ns": 100000})");
  CHECK(tacho("explain").out.find("THREAD_TIMES") != std::string::npos);
}

TEST_CASE_METHOD(MadeFrames, "explain: it names only settings that the trace's system has") {
  const std::string system = GENERATE("linux", "windows");
  builder.about({"process", "100", "made", "host", system});
  known(1, 100'000);
  preempted(100, kSlowScope + 10);
  runs(100, kSlowScope + 50'010);
  CHECK(contains(tacho("explain").out, "cgroup") == (system == "linux"));
}

TEST_CASE_METHOD(MadeFrames, "explain: the waker, and I/O") {
  known(1, 100'000);
  const Stream disk = builder.thread(7, "disk");
  scope(disk, 5000, 70'000, "read block");
  kernel(kSlowScope + 9, "switch_reason",
         {unsigned_value("tid", 100), unsigned_value("next_tid", 0), string_value("state", "io"),
          string_value("next", "idle")});
  sleeps(100, kSlowScope + 10);
  kernel(kSlowScope + 40'010, "wake_up",
         {unsigned_value("tid", 100), unsigned_value("cpu", 0), unsigned_value("waker_tid", 7),
          string_value("waker", "disk")});
  runs(100, kSlowScope + 50'010);
  const Json found = causes();
  check_members(found.at(0), R"({"kind": "blocked", "excess_ns": 40000000})");
  check_members(found.at(0)["waited_for"].at(0), R"({"relation": "waker", "tid": 7})");
  check_members(found.at(0)["waited_for"].at(0)["meanwhile"].at(0), R"({"scope": "read block", "time_ns": 40000000})");
  check_members(found.at(1), R"({"kind": "preempted", "excess_ns": 10000000, "estimated": false})");
  CHECK(found.at(0)["text"].dump().find("for I/O") != std::string::npos);
}

TEST_CASE_METHOD(MadeFrames, "explain: another process took the CPU, or the quota ran out") {
  const bool quota = GENERATE(false, true);
  known(1, 100'000);
  kernel(kSlowScope + 9, "switch_reason",
         {unsigned_value("tid", 100), unsigned_value("next_tid", 0), string_value("state", "preempted"),
          string_value("next", "cc1plus")});
  preempted(100, kSlowScope + 10);
  runs(100, kSlowScope + 50'010);
  builder.add(builder.collector(), 90 * kMillisecond,
              {"counter", "cgroup_throttled", {unsigned_value("value", quota ? 45 * kMillisecond : 0)}});
  const Json cause = causes().at(0);
  check_members(cause, quota ? R"({"kind": "throttled", "excess_ns": 45000000})"
                             : R"({"kind": "preempted", "excess_ns": 50000000})");
  if (!quota) check_members(cause["waited_for"].at(0), R"({"relation": "cpu", "name": "cc1plus", "in_trace_ns": 0})");
}

TEST_CASE_METHOD(MadeFrames, "explain: preemption can be left out") {
  known(1, 100'000);
  preempted(100, kSlowScope + 10);
  runs(100, kSlowScope + 50'010);
  CHECK(causes().at(0)["kind"] == "preempted");
  const Json without = json_of(tacho("explain", {"--json", "--ignore-preemption", "--top", "100"}))["slowest"];
  CHECK(without.dump().find("preempted") == std::string::npos);
  CHECK(without.at(0)["duration_ns"] == kMillisecond);
}

TEST_CASE_METHOD(MadeTrace, "explain: very many short calls are not their caller's fault") {
  const Stream main = builder.thread(100, "main");
  Nanos time = 1000;
  for (int frame = 0; frame <= 20; ++frame) {
    builder.add(main, time, {"frame", "main"});
    builder.add(main, time, {"begin", "update"});
    for (int call = 0; call < (frame == 10 ? 5000 : 10); ++call) {
      builder.add(main, time += 30, {"begin", "entity"});
      builder.end(main, time += 20);
    }
    builder.end(main, time);
  }
  const Json causes = json_of(tacho("explain", {"--json"}))["slowest"].at(0)["causes"];
  CHECK(causes.size() == 1);
  check_members(causes.at(0), R"({"scope": "entity", "more_often": true, "excess_ns": 249500})");
}

TEST_CASE_METHOD(MadeTrace, "explain: many names that are each a little slower are one cause") {
  const Stream main = builder.thread(100, "main");
  Nanos time = 1000;
  for (int frame = 0; frame <= 20; ++frame) {
    builder.add(main, time * kMicrosecond, {"frame", "main"});
    builder.add(main, time * kMicrosecond, {"begin", "update"});
    for (int name = 0; name < 50; ++name) {
      const Nanos begin = std::exchange(time, time + (frame == 10 ? 110 : 10));
      scope(main, begin, time, "system " + std::to_string(name));
    }
    builder.end(main, time * kMicrosecond);
  }
  check_members(json_of(tacho("explain", {"--json"}))["slowest"].at(0)["causes"].at(0),
                R"({"scope": "update", "inner_scopes": 50, "excess_ns": 5000000})");
}

TEST_CASE_METHOD(MadeTrace, "explain: a frame between two threads' marks is that of the one that worked") {
  const bool opener_works = GENERATE(false, true);
  const std::array threads = {builder.thread(100), builder.thread(101)};
  Nanos time = 1000;
  for (std::size_t frame = 0; frame <= 20; ++frame, time += 10) {
    builder.add(threads[frame % 2], time * kMicrosecond, {"frame", "main"});
    const Nanos begin = std::exchange(time, time + (frame == 10 ? 5000 : 100));
    scope(threads[(frame + (opener_works ? 0 : 1)) % 2], begin + 1, time, "physics");
  }
  CHECK(json_of(tacho("explain", {"--json"}))["slowest"].at(0)["causes"].at(0)["scope"] == "physics");
}

TEST_CASE_METHOD(Planted,
                 "explain and check: a frame that hung counts, but not one of a series that stopped or was paused") {
  const std::string how = GENERATE("hangs", "stops", "pauses");
  CHECK(run({"planted_ending", how}).status != 0);
  const Json first = json_of(tacho({"explain", path(), "--json"}))["slowest"].at(0);
  CHECK((first["open"] == true && first["duration_ns"] > 350 * kMillisecond) == (how == "hangs"));
  const Json verdict = Json::parse(tacho({"check", path(), "--budget", "loading:max=350ms", "--json"}).out);
  CHECK(verdict["passed"] == (how != "hangs"));
}

TEST_CASE_METHOD(Planted, "explain and check: a request that has hung since before a ring's oldest event") {
  CHECK(run({"planted_old_hang"}, {"TACHO_MODE=ring", "TACHO_BUFFER=256K"}).status != 0);
  const Json first = json_of(tacho({"explain", path(), "--json"}))["slowest"].at(0);
  check_members(first, R"({"name": "request", "open": true})");
  CHECK(first["causes"].at(0)["scope"] == "query");
  CHECK(tacho({"check", path(), "--budget", "request:max=350ms"}).status == 1);
}

TEST_CASE("explain: names stay text, and bad ones are refused") {
  MadeFrames made("a\x1b[2J\nb");
  CHECK(made.tacho("explain").out.find(R"("a\x1b[2J\nb")") != std::string::npos);
  const Result missing = made.tacho("explain", {"nothing"});
  CHECK(missing.status == 2);
  CHECK(missing.err.find("'main'") != std::string::npos);
  CHECK(made.tacho("explain", {"--top", "0"}).status == 2);
  CHECK(json_of(MadeTrace().tacho("explain", {"--json"}))["slowest"].empty());
}

}  // namespace tacho::test
