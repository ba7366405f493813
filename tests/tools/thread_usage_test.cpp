// How the commands divide time by the readings of THREAD_TIMES, in traces with exactly known contents.
#include "tests/tools/editing.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

constexpr std::uint32_t kTid = 101;

// Its times are in microseconds.
struct MeteredTrace : MadeTrace {
  explicit MeteredTrace(const std::string& detail = "split", Nanos clock_tick = 0) {
    builder.about({"source", "THREAD_TIMES", "1", ""});
    builder.about({"thread_times", detail, std::to_string(clock_tick * kMicrosecond)});
  }

  void read(Nanos time, const std::vector<std::pair<std::string, Nanos>>& fields) {
    Made reading{"thread_usage"};
    for (const auto& [key, value] : fields) {
      reading.values.push_back(
          unsigned_value(key, static_cast<std::uint64_t>(key.ends_with("_ns") ? value * kMicrosecond : value)));
    }
    builder.add(thread, time * kMicrosecond, reading);
  }
  void begin(Nanos time, const std::string& name) { builder.begin(thread, time * kMicrosecond, name); }
  void end(Nanos time) { builder.end(thread, time * kMicrosecond); }
  Json row(const std::string& name) { return named(report()["scopes"], name); }

  Stream thread = builder.thread(kTid, "worker");
};

}  // namespace

TEST_CASE("a reading goes to the gap before it, and a gap without one was running") {
  MeteredTrace made;
  made.begin(1000, "outer");
  made.scope(made.thread, 1000, 6000, "compute");
  made.begin(6000, "load");
  made.read(16'000,
            {{"preempted_ns", 2000}, {"blocked_ns", 7000}, {"sleeps", 1}, {"minor_faults", 30}, {"major_faults", 2}});
  made.end(16'000);
  made.end(17'000);
  check_members(made.row("compute"), R"({"running_ns": 5000000, "blocked_ns": 0, "unknown_ns": 0, "page_faults": 0})");
  check_members(made.row("load"), R"({"running_ns": 1000000, "preempted_ns": 2000000, "blocked_ns": 7000000,
    "off_cpu_ns": 9000000, "page_faults": 32, "major_faults": 2, "estimated": false})");
  check_members(made.row("outer"), R"({"running_ns": 7000000, "blocked_ns": 7000000, "page_faults": 32})");
  CHECK(made.tacho("check", {"--budget", "load:running.max=1ms"}).status == 0);
  CHECK(made.tacho("check", {"--budget", "load:running.max=900us"}).status == 1);
  const std::string timeline = read_file(made.exported("chrome"));
  CHECK(contains(timeline, "tacho:blocked"));
  CHECK(contains(timeline, "tacho:preempted"));
}

TEST_CASE("short waits that a reading has no room for go to the next gaps that could hold one, as an estimate") {
  MeteredTrace made;
  made.begin(1000, "wait");
  made.read(1020, {{"blocked_ns", 40}, {"sleeps", 2}});
  made.end(1020);
  made.scope(made.thread, 1020, 1022, "quick");
  made.scope(made.thread, 1022, 1042, "wait");
  made.scope(made.thread, 1042, 1062, "later");
  check_members(made.row("wait"), R"({"blocked_ns": 40000, "running_ns": 0, "estimated": true})");
  check_members(made.row("quick"), R"({"blocked_ns": 0, "estimated": false})");
  check_members(made.row("later"), R"({"blocked_ns": 0})");
}

TEST_CASE("beside switches, a reading tells the wait after a wake-up from the sleep") {
  MeteredTrace made;
  made.known(500, 100'000);
  for (Nanos start = 1000; start < 50'000; start += 10'000) {
    const bool slow = start == 21'000;
    made.begin(start, "fsync");
    made.preempted(kTid, start + 100);
    made.runs(kTid, start + 300);
    made.sleeps(kTid, start + 400);
    made.runs(kTid, start + (slow ? 8400 : 1400));
    made.read(start + (slow ? 8500 : 1500), {{"preempted_ns", slow ? 7200 : 200}, {"blocked_ns", 1000}, {"sleeps", 1}});
    made.end(start + (slow ? 8500 : 1500));
  }
  check_members(made.row("fsync"),
                R"({"running_ns": 1500000, "preempted_ns": 8000000, "blocked_ns": 5000000, "estimated": false})");
  const Json causes = json_of(made.tacho("explain", {"fsync", "--json"}))["slowest"][0]["causes"];
  REQUIRE(causes.size() == 1);
  check_members(causes[0], R"({"kind": "preempted", "excess_ns": 7000000})");
  CHECK(contains(made.tacho("explain", {"fsync"}).out, "after waking"));
}

TEST_CASE("explain shows page faults that may have been of huge pages, but not a few") {
  const Nanos faults = GENERATE(20, 256);
  MeteredTrace made;
  made.begin(1000, "spawn");
  made.read(56'000, {{"minor_faults", faults}});
  made.end(56'000);
  CHECK(contains(made.tacho("explain", {"spawn"}).out, "page-faults") == (faults == 256));
}

TEST_CASE("readings take over where the switches end") {
  MeteredTrace made;
  made.known(500, 3000);
  made.begin(1000, "load");
  made.sleeps(kTid, 2000);
  made.read(9000, {{"blocked_ns", 6500}, {"sleeps", 1}});
  made.end(9000);
  check_members(made.row("load"), R"({"running_ns": 1500000, "blocked_ns": 6500000, "unknown_ns": 0})");
  const Json causes = json_of(made.tacho("explain", {"load", "--json"}))["slowest"][0]["causes"];
  check_members(causes[0], R"({"kind": "blocked", "excess_ns": 6500000})");
  check_members(causes[1], R"({"kind": "running", "excess_ns": 1500000})");
}

TEST_CASE("what a cut has left out of a scope is unknown, not running") {
  MeteredTrace made;
  made.begin(1000, "outer");
  made.read(5000, {{"blocked_ns", 3900}, {"sleeps", 1}});
  made.scope(made.thread, 5000, 5100, "before");
  made.scope(made.thread, 7000, 8000, "inside");
  made.end(9000);
  const std::string piece = cut(made.path(), 6 * kMillisecond, 10 * kMillisecond, made.folder / "cut.tacho");
  const Json rows = json_of(tacho({"report", piece, "--json"}))["scopes"];
  check_members(named(rows, "outer"), R"({"running_ns": 2000000, "unknown_ns": 6000000})");
}

TEST_CASE("where only time off the CPU is known, no more is said, and a coarse clock says nothing of short scopes") {
  MeteredTrace made("unsplit", 16'000);
  made.scope(made.thread, 1000, 6000, "short");
  made.begin(6000, "long");
  made.read(106'000, {{"unsplit_ns", 80'000}});
  made.end(106'000);
  check_members(made.row("short"), R"({"running_ns": null, "off_cpu_ns": null})");
  check_members(made.row("long"), R"({"running_ns": 20000000, "off_cpu_ns": 80000000, "preempted_ns": null,
    "blocked_ns": null, "page_faults": null})");
  CHECK(contains(made.tacho("explain", {"long"}).out, "was off the CPU"));
  CHECK(made.tacho("check", {"--budget", "long:running.max=20ms"}).status == 0);
  CHECK(made.tacho("check", {"--budget", "long:running.max=19ms"}).status == 1);
}

TEST_CASE("explain divides a scope's own time by count:cpu-time where the trace has nothing better") {
  MadeTrace made;
  made.builder.about({"source", "count:cpu-time", "1", ""});
  const auto thread = made.builder.thread(kTid);
  const auto end = [&](Nanos time, Nanos cpu_time) {
    made.builder.add(
        thread, time * kMillisecond,
        {"reading", "", {unsigned_value("cpu-time", static_cast<std::uint64_t>(cpu_time * kMillisecond))}});
    made.builder.end(thread, time * kMillisecond);
  };
  made.builder.begin(thread, kMillisecond, "load");
  made.builder.begin(thread, kMillisecond, "parse");
  end(21, 20);
  end(101, 25);
  const Json explained = json_of(made.tacho("explain", {"load", "--json"}));
  const Json causes = explained["slowest"][0]["causes"];
  check_members(causes[0], R"({"scope": "load", "kind": "off_cpu", "excess_ns": 75000000})");
  check_members(causes[1], R"({"scope": "parse", "kind": "running", "excess_ns": 20000000})");
  CHECK(!contains(explained["unknowns"].dump(), "count:cpu-time"));
}

}  // namespace tacho::test
