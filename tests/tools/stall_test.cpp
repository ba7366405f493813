// What the commands make of stalls whose times are exactly known.
#include "tests/tools/editing.hpp"

namespace tacho::test {
namespace {

constexpr Nanos kMs = kMillisecond;

// Its times are in milliseconds.
struct Stalled : MadeTrace {
  struct Wait {
    std::string call;
    std::string object;
    std::string name = {};
    std::uint64_t id = 0;
    std::uint32_t holder = 0;
  };

  // It is seen 18 ms after `earliest`, unless `seen` says otherwise.
  void stall(std::uint32_t tid, Nanos earliest, const Wait& wait, Nanos seen = 0) {
    kernel((seen != 0 ? seen : earliest + 18) * 1000, "stall",
           {unsigned_value("tid", tid), signed_value("earliest", earliest * kMs),
            signed_value("latest", (earliest + 15) * kMs), unsigned_value("object_id", wait.id),
            unsigned_value("holder", wait.holder), string_value("call", wait.call), string_value("object", wait.object),
            string_value("object_name", wait.name)});
  }
  void stall_end(std::uint32_t tid, Nanos time) {
    kernel(time * 1000, "stall_end", {unsigned_value("tid", tid), signed_value("last_seen", (time - 15) * kMs)});
  }
  void scope_ms(Stream thread, Nanos begin, Nanos end, const std::string& name) {
    scope(thread, begin * 1000, end * 1000, name);
  }
  // Five quick ones, and then one from 100 to 300.
  void slow_scope(const std::string& name) {
    for (Nanos time = 10; time < 60; time += 10) scope_ms(main, time, time + 1, name);
    scope_ms(main, 100, 300, name);
  }
  Json first_cause(const std::string& name) {
    return json_of(tacho("explain", {name, "--json"}))["slowest"][0]["causes"][0];
  }

  Stream main = builder.thread(100, "main");
};

const Stalled::Wait kSync = {"fdatasync", "file", "/var/save"};
Stalled::Wait mutex_held_by(std::uint32_t tid) { return {"futex", "mutex", "", 0x1000 + tid, tid}; }

}  // namespace

TEST_CASE("report adds up stalls by scope and wait, each up to its thread's next sign of life") {
  Stalled made;
  made.scope_ms(made.main, 100, 130, "save");
  made.stall(100, 100, kSync);
  made.stall_end(100, 140);
  made.scope_ms(made.main, 200, 400, "save");
  made.stall(100, 200, kSync);
  made.stall(100, 200, kSync, 240);
  made.stall_end(100, 250);
  made.stall(100, 500, {"epoll_wait", "descriptor", "eventpoll"});
  made.stall_end(100, 900);

  const Json rows = made.report()["stalls"];
  REQUIRE(rows.size() == 2);
  check_members(rows[0], R"json({"scope": "save", "count": 2, "total_ns": 80000000, "max_ns": 50000000,
                                 "estimated": true, "text": "fdatasync() of /var/save"})json");
  check_members(rows[1], R"({"scope": null, "count": 1, "call": "epoll_wait"})");
  CHECK(contains(made.tacho("report").out, "save: fdatasync() of /var/save"));
  CHECK(made.report({"--from", "150ms", "--to", "450ms"})["stalls"].size() == 1);
}

TEST_CASE("context switches give a stall its exact times") {
  Stalled made;
  made.known(1, 500'000);
  made.scope_ms(made.main, 100, 200, "save");
  made.sleeps(100, 104'000);
  made.stall(100, 100, kSync);
  made.runs(100, 150'000);
  made.stall_end(100, 160);
  check_members(made.report()["stalls"][0], R"({"total_ns": 46000000, "max_ts": 104000000, "estimated": false})");
}

TEST_CASE("explain names each long wait of a blocked scope") {
  Stalled made;
  made.known(1, 500'000);
  made.slow_scope("save");
  made.sleeps(100, 100'000);
  made.stall(100, 100, {"read", "socket", "TCP"});
  made.runs(100, 150'000);
  made.sleeps(100, 151'000);
  made.stall(100, 151, kSync);
  made.runs(100, 299'000);

  const Json cause = made.first_cause("save");
  CHECK(cause["kind"] == "blocked");
  REQUIRE(cause["stalls"].size() == 2);
  check_members(cause["stalls"][0], R"({"call": "fdatasync", "object_name": "/var/save", "duration_ns": 148000000})");
  const std::string text = made.tacho("explain", {"save"}).out;
  CHECK(contains(text, "blocked in fdatasync() of /var/save for 148 ms"));
  CHECK(contains(text, "blocked in read() on a TCP socket for 50.0 ms"));
  CHECK_FALSE(contains(text, "is not recorded"));
}

TEST_CASE("explain follows a mutex to the thread that held it longest, and a join to its thread") {
  Stalled made;
  const Stalled::Stream brief = made.builder.thread(101, "brief");
  const Stalled::Stream saver = made.builder.thread(102, "saver");
  const Stalled::Stream packer = made.builder.thread(103, "packer");
  made.slow_scope("ai");
  made.scope_ms(brief, 90, 120, "peek");
  made.scope_ms(saver, 120, 300, "autosave");
  made.scope_ms(packer, 110, 299, "compress");
  made.stall(100, 100, mutex_held_by(101));
  made.stall(100, 100, mutex_held_by(102), 130);
  made.stall(102, 120, {"futex", "join", "", 103});

  const Json chain = made.first_cause("ai")["waited_for"];
  REQUIRE(chain.size() == 2);
  check_members(chain[0], R"({"relation": "lock_holder", "tid": 102, "thread_name": "saver", "waited_ns": 170000000})");
  CHECK(chain[0]["meanwhile"][0]["scope"] == "autosave");
  check_members(chain[1], R"({"relation": "joined", "tid": 103})");
  CHECK(chain[1]["meanwhile"][0]["scope"] == "compress");
}

TEST_CASE("info and explain find a deadlock of plain mutexes, and a chain that is none") {
  const bool circular = GENERATE(true, false);
  Stalled made;
  const Stalled::Stream audio = made.builder.thread(101, "audio");
  const Stalled::Stream behind = made.builder.thread(102, "behind");
  made.builder.begin(made.main, 100 * kMs, "physics");
  made.builder.begin(audio, 100 * kMs, "mix");
  made.builder.begin(behind, 100 * kMs, "stream");
  made.stall(102, 100, mutex_held_by(100));
  made.stall(100, 100, mutex_held_by(101));
  made.stall(101, 100, circular ? mutex_held_by(100) : kSync);
  made.stall(102, 100, mutex_held_by(100), 900);
  const std::string path = made.folder / "killed.tacho";
  write_file(path, made.builder.finish("killed"));

  const Json info = json_of(tacho({"info", "--json", path}));
  CHECK(info["stalls"].size() == 3);
  CHECK(info["deadlocks"] == Json::parse(circular ? R"([{"pid": 100, "tids": [100, 101]}])" : "[]"));
  const std::string text = tacho({"info", path}).out;
  CHECK(contains(text, "Deadlock: 100 -> 101 -> 100") == circular);
  CHECK(contains(text, R"(Thread 102 (behind), in "stream", has waited about 800 ms in futex() for the mutex 0x1064, )"
                       "held by thread 100 (main)"));
  const Json cause = json_of(tacho({"explain", "--json", path, "physics"}))["slowest"][0]["causes"][0];
  CHECK(cause["kind"] == "blocked");
  CHECK(cause["deadlock"] == circular);
}

TEST_CASE("a cut keeps the stalls that are going on at its start, and no others") {
  Stalled made;
  const Stalled::Stream woken = made.builder.thread(101, "woken");
  const Stalled::Stream ended = made.builder.thread(102, "ended");
  made.scope_ms(made.main, 100, 400, "save");
  made.scope_ms(woken, 100, 195, "quick");
  made.scope_ms(ended, 100, 400, "silent");
  for (const std::uint32_t tid : {100, 101, 102}) made.stall(tid, 100, kSync);
  made.stall_end(102, 150);
  made.stall_end(101, 205);
  made.stall_end(100, 410);

  const std::string piece = cut(made.path(), 200 * kMs, 300 * kMs, made.folder / "cut.tacho");
  const Json stalls = json_of(tacho({"info", "--json", piece}))["stalls"];
  REQUIRE(stalls.size() == 1);
  check_members(stalls[0], R"({"tid": 100, "scope": "save", "ts": 100000000, "object_name": "/var/save"})");
}

TEST_CASE("dump and the timelines show a stall, and its path stays text") {
  Stalled made;
  made.scope_ms(made.main, 100, 130, "save");
  made.stall(100, 100, {"write", "file", "/tmp/\x1b[2J{}"});
  made.stall_end(100, 140);

  const Json events = lines_of(made.tacho("dump"));
  check_members(row_with(events, "type", "stall"),
                R"({"ts": 118000000, "tid": 100, "scope": "save", "earliest": 100000000, "call": "write"})");
  check_members(row_with(events, "type", "stall_end"), R"({"ts": 140000000, "tid": 100, "last_seen": 125000000})");
  CHECK(contains(made.tacho("report").out, R"(write() of /tmp/\x1b[2J{})"));

  const Json slices = Json::parse(read_file(made.exported("chrome")))["traceEvents"];
  check_members(row_with(slices, "ph", "b"), R"json({"ts": 100000.0, "name": "write() of /tmp/\\x1b[2J{}"})json");
  check_members(row_with(slices, "ph", "e"), R"({"ts": 130000.0})");
  CHECK(contains(read_file(made.exported("perfetto")), "Stalls of main"));
}

}  // namespace tacho::test
