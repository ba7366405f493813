// The rules by which `explain` chooses hitches, baselines, tails and roots, on traces with exactly known times.
#include <functional>
#include <map>

#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

// A main thread and a worker, which run unless a test puts them to sleep. Times are in microseconds.
class MadeGame : public MadeTrace {
 public:
  static constexpr std::uint32_t kMain = 100;

  MadeGame() { known(1, 1'000'000'000); }

  void step(const std::string& name, Nanos duration, const std::vector<Value>& arguments = {},
            const std::string& category = "") {
    builder.add(main, now * kMicrosecond, {"begin", name, arguments, category});
    builder.end(main, (now += duration) * kMicrosecond);
  }

  void blocked_step(const std::string& name, Nanos duration) {
    sleeps(kMain, now + 1);
    runs(kMain, now + duration - 1);
    step(name, duration);
  }

  void play(int frames, const std::function<void(int frame)>& body) {
    for (int frame = 0; frame <= frames; ++frame) {
      builder.add(main, now * kMicrosecond, {"frame", "main", {signed_value("n", frame)}});
      if (frame < frames) body(frame);
    }
  }

  Json explained(Strings options = {}) {
    options.emplace_back("--json");
    return json_of(tacho("explain", options));
  }

  const Stream main = builder.thread(kMain, "main");
  const Stream worker = builder.thread(101, "worker");
  Nanos now = 1000;
};

// 2,000 requests, of which 3% go to a database and 0.5% collect garbage.
class MadeServer : public MadeGame {
 public:
  MadeServer() {
    for (int request = 0; request < 2000; ++request) {
      const bool queries = request % 33 == 7;
      builder.begin(main, now * kMicrosecond, "request", {string_value("route", queries ? "search" : "get")});
      step("parse", 5);
      if (queries) step("database", 500);
      if (request % 200 == 5) step("collect", 3000);
      builder.end(main, now * kMicrosecond);
    }
  }
};

}  // namespace

TEST_CASE_METHOD(MadeGame, "explain says so when nothing stands out") {
  play(100, [&](int frame) { step("update", 10'000 + 100 * (frame % 7)); });
  check_members(explained()["summary"], R"({"count": 100, "hitches": 0, "roots": []})");
  CHECK(tacho("explain").out.starts_with("Nothing stands out"));
}

TEST_CASE_METHOD(MadeGame, "explain leads with the roots that account for the hitches") {
  play(200, [&](int frame) {
    step("physics", frame % 50 == 10 ? 21'000 : 1000);
    blocked_step("load", frame == 120 ? 31'000 : 1000);
  });
  const Json all = explained({"--top", "1"});
  CHECK(all["summary"]["hitches"] == 5);
  check_members(all["summary"]["roots"].at(0),
                R"({"scope": "physics", "kind": "running", "hitches": 4, "excess_ns": 80000000})");
  check_members(all["summary"]["roots"].at(1), R"({"scope": "load", "kind": "blocked", "hitches": 1})");
  check_members(all["slowest"].at(0), R"({"number": 120, "excess_ns": 30000000, "unexplained_ns": 0})");
  CHECK(tacho("explain").out.starts_with("5 hitches among 200 frames"));
}

TEST_CASE_METHOD(MadeGame, "A delay counts once when a pattern chooses a frame and the scopes in it") {
  play(100, [&](int frame) {
    scope(worker, now, now + (frame == 30 ? 5000 : 500), "stream");
    builder.begin(main, now * kMicrosecond, "update");
    step("physics", frame == 30 ? 21'000 : 1000);
    builder.end(main, now * kMicrosecond);
    step("audio", frame == 60 ? 2000 : 1000);  // too little to make its frame a hitch
    step("draw", 10'000);
  });
  const Json all = explained({"*"});
  CHECK(all["summary"]["hitches"] == 3);
  check_members(all["summary"]["roots"].at(0), R"({"scope": "physics", "hitches": 1, "excess_ns": 20000000})");
  check_members(all["slowest"].at(0), R"({"name": "main", "type": "frame"})");
  CHECK(all["slowest"].at(1)["name"] == "stream");
  CHECK(all["slowest"].at(2)["name"] == "audio");
}

TEST_CASE_METHOD(MadeGame, "top lists a stall once, and the worst hitch of each name however many are worse") {
  const auto serve = [&](std::uint64_t first, std::uint64_t count, Nanos from, Nanos duration) {
    for (const auto& [type, time] : {std::pair("async_begin", from), {"async_end", from + duration}}) {
      for (std::uint64_t id = first; id < first + count; ++id)
        builder.add(worker, time * kMicrosecond, {type, "request", {unsigned_value("id", id)}});
    }
  };
  // The requests have a stall of twenty, ten hitches around it, and ten worse than those too long after it.
  play(500, [&](int frame) {
    const auto id = static_cast<std::uint64_t>(frame) * 100;
    const Nanos hitch = frame % 10 != 5 ? 0 : frame < 100 ? 7000 : frame > 400 ? 8000 : 0;
    frame == 60 ? serve(id, 20, now, 9000) : serve(id, 1, now, std::max<Nanos>(hitch, 100));
    for (Nanos late = 0; late < 5; ++late) serve(id + 50, 1, now + 9100 + 150 * late, 100);
    step("update", frame == 30 ? 16'000 : 10'000);
  });
  std::map<std::string, int> counts;
  const Json figures = json_of(tacho("top", {"--json"}));
  for (const Json& hitch : figures["hitches"])
    ++counts[hitch["name"].get<std::string>() + " " + hitch["duration_ns"].dump()];
  CHECK(Json(counts) == Json::parse(R"({"main 16000000": 1, "request 7000000": 7, "request 9000000": 1})"));
}

TEST_CASE_METHOD(MadeGame, "explain reports a lasting slowdown once, and still finds a smaller hitch before it") {
  play(300, [&](int frame) {
    step("ai", frame == 40 ? 9000 : 1000);
    step("particles", frame >= 150 && frame < 250 ? 31'000 : 1000);
  });
  const Json all = explained();
  CHECK(all["summary"]["hitches"] == 1);
  CHECK(all["slowest"].at(0)["number"] == 40);
  REQUIRE(all["phases"].size() == 1);
  CHECK(all["phases"][0]["count"] == 100);
  check_members(all["phases"][0]["causes"].at(0), R"({"scope": "particles", "excess_ns": 30000000})");
}

TEST_CASE_METHOD(MadeGame, "A slow phase may fill a series but for a few frames in its middle") {
  play(12, [&](int frame) { step("update", frame / 4 == 1 ? 1000 : 5000); });
  check_members(explained()["phases"].at(0), R"({"typical_ns": 1000000, "duration_ns": 5000000})");
}

TEST_CASE_METHOD(MadeGame, "explain counts only the frames of its range, and says what --by left out") {
  play(100, [&](int frame) { step("update", frame == 70 ? 9000 : 1000); });
  check_members(explained({"--from", "10.5ms", "--to", "20.5ms"})["summary"], R"({"count": 10, "hitches": 0})");
  CHECK(contains(tacho("explain", {"--by", "level"}).out, "none of them has an argument 'level'"));
  CHECK(contains(tacho("explain", {"--by", "n", "--percentile", "99"}).out, "left out (92)"));
  check_refused(tacho("explain", {"*", "--id", "0"}), "no async span");
}

TEST_CASE_METHOD(MadeGame, "Work is not put down to an ordinary job that happens to end with it") {
  play(60, [&](int frame) {
    const Value id = unsigned_value("id", static_cast<std::uint64_t>(frame));
    const Nanos work = frame == 30 ? 3000 : 2000;
    builder.add(main, now * kMicrosecond, {"flow_begin", "job", {id}});
    builder.begin(worker, (now + work - 1510) * kMicrosecond, "find paths");
    builder.add(worker, (now + work - 1510) * kMicrosecond, {"flow_end", "job", {id}});
    builder.end(worker, (now + work - 10) * kMicrosecond);
    step("physics", work);
  });
  CHECK(explained()["slowest"].at(0)["causes"].at(0)["root"]["scope"] == "physics");
}

TEST_CASE_METHOD(MadeGame, "Idle time makes nothing slow, and a missed vertical blank is put down to the work") {
  constexpr Nanos kPeriod = 16'000;
  play(100, [&](int frame) {
    const Nanos work = frame == 30 ? 17'000 : 14'000;
    step("draw", work);
    step("present", frame == 70 ? 500'000 : kPeriod - work % kPeriod, {}, "idle");
  });
  const Json all = explained();
  CHECK(all["summary"]["hitches"] == 1);
  const Json& hitch = all["slowest"].at(0);
  check_members(hitch, R"({"number": 30, "duration_ns": 32000000, "idle_ns": 15000000})");
  REQUIRE(hitch["causes"].size() == 1);
  check_members(hitch["causes"][0], R"({"scope": "draw", "excess_ns": 3000000})");
  check_members(explained({"--percentile", "100"})["tail"], R"({"duration_ns": 17000000, "typical_ns": 14000000})");
}

TEST_CASE_METHOD(MadeGame, "Unusual work is the root of a wait only if the wait ends with it") {
  const bool spins = GENERATE(false, true);
  const Nanos ends_before = GENERATE(20, 10'000, -10'000);
  play(60, [&](int frame) {
    const Nanos wait = frame == 30 ? 50'000 : 1000;
    builder.begin(worker, now * kMicrosecond, "job", {string_value("mesh", frame == 30 ? "castle" : "crate")});
    builder.end(worker, (now + wait - (frame == 30 ? ends_before : 20)) * kMicrosecond);
    spins ? step("wait", wait) : blocked_step("wait", wait);
    step("draw", 11'000);
  });
  const Json root = explained()["slowest"].at(0)["causes"].at(0)["root"];
  check_members(root, ends_before == 20 ? R"({"scope": "job", "kind": "running", "thread_name": "worker",
                                              "inferred": true, "args": {"mesh": "castle"}})"
                                        : R"({"scope": "wait", "thread_name": "main", "inferred": false})");
}

TEST_CASE_METHOD(MadeGame, "A wait in a chain is judged by its own end, although the wait for it ended sooner") {
  const Stream disk = builder.thread(102, "disk");
  const Stream timer = builder.thread(103, "timer");
  play(60, [&](int frame) {
    const Nanos wait = frame == 30 ? 50'000 : 1000;
    const Value id = unsigned_value("id", static_cast<std::uint64_t>(frame));
    builder.add(main, now * kMicrosecond, {"async_begin", "load", {id}});
    builder.add(worker, (now + 10) * kMicrosecond, {"async_scope", "load", {id}});
    scope(worker, now + 20, now + wait - 40, "wait for disk");
    builder.end(worker, (now + wait - 30) * kMicrosecond);
    scope(disk, now + 30, now + wait - 60, "read");
    builder.add(timer, (now + wait - 300) * kMicrosecond, {"async_end", "load", {id}});
    sleeps(kMain, now + 1);
    sleeps(101, now + 21);
    sleeps(102, now + 31);
    runs(102, now + wait - 61);
    runs(101, now + wait - 41);
    runs(kMain, now + wait - 1);
    step("wait for load", wait);
  });
  const Json cause = explained()["slowest"].at(0)["causes"].at(0);
  CHECK(cause["waited_for"].size() == 2);
  check_members(cause["root"], R"({"scope": "read", "kind": "blocked", "thread_name": "disk"})");
}

TEST_CASE_METHOD(MadeGame, "A thread that waits for the same work is not blamed, although it wakes first") {
  const Stream fellow = builder.thread(102, "fellow");
  const std::string its_scope = GENERATE("barrier", "another wait");
  play(60, [&](int frame) {
    const Nanos wait = frame == 30 ? 50'000 : 1000;
    scope(worker, now + 100, now + wait - 60, "solve");
    scope(fellow, now, now + wait - 30, its_scope);
    sleeps(102, now + 1);
    runs(102, now + wait - 31);
    blocked_step("barrier", wait);
  });
  const Json cause = explained()["slowest"].at(0)["causes"].at(0);
  CHECK(cause["waited_for"].size() == 1);
  check_members(cause["root"], R"({"scope": "solve", "thread_name": "worker"})");
}

TEST_CASE_METHOD(MadeGame,
                 "A thread that yields waits for the work that has its CPU, and one that is preempted does not") {
  const Nanos turns = GENERATE(1, 10);
  play(60, [&](int frame) {
    const Nanos wait = frame == 30 ? 50'000 : 1000;
    scope(worker, now, now + wait - 20, "job");
    for (Nanos turn = 0; turn < turns; ++turn) {
      preempted(kMain, now + turn * wait / turns + 5);
      runs(kMain, now + (turn + 1) * wait / turns - 5);
    }
    step("wait", wait);
  });
  check_members(explained()["slowest"].at(0)["causes"].at(0)["root"],
                turns == 1 ? R"({"scope": "wait", "kind": "preempted"})" : R"({"scope": "job", "inferred": true})");
}

TEST_CASE_METHOD(MadeGame, "explain shows the unusual arguments around a root, and the unusual instants") {
  play(60, [&](int frame) {
    const bool is_slow = frame == 30;
    builder.add(main, now * kMicrosecond, {"instant", "log", {string_value("text", is_slow ? "cache miss" : "tick")}});
    builder.begin(main, now * kMicrosecond, "agent",
                  {string_value("kind", is_slow ? "boss" : "grunt"), string_value("level", "cave")});
    step("path", is_slow ? 30'000 : 1000);
    builder.end(main, now * kMicrosecond);
  });
  const Json hitch = explained()["slowest"].at(0);
  check_members(hitch["causes"].at(0)["root"]["inside"].at(0), R"({"scope": "agent", "args": {"kind": "boss"}})");
  REQUIRE(hitch["instants"].size() == 1);
  CHECK(hitch["instants"][0]["args"]["text"] == "cache miss");
  const std::string text = tacho("explain").out;
  CHECK((contains(text, "boss") && contains(text, "cache miss") && !contains(text, "cave")));
}

TEST_CASE_METHOD(MadeGame, "A scope's counters in an explanation leave out those of its children") {
  builder.about({"source", "count:cycles", "1", ""});
  const auto end_with = [&](std::uint64_t cycles) {
    builder.add(main, now * kMicrosecond, {"reading", "", {unsigned_value("cycles", cycles)}});
    builder.end(main, now * kMicrosecond);
  };
  play(60, [&](int frame) {
    builder.begin(main, now * kMicrosecond, "outer");
    builder.begin(main, (now += frame == 30 ? 30'000 : 1000) * kMicrosecond, "inner");
    now += 1000;
    end_with(5000);
    end_with(frame == 30 ? 35'000 : 6000);
  });
  check_members(explained()["slowest"].at(0)["causes"].at(0)["counters"].at(0),
                R"({"name": "cycles", "value": 30000, "typical": 1000})");
}

TEST_CASE_METHOD(MadeServer, "explain --percentile names what those near it have, and not what the worst have") {
  const Json tail = explained({"request", "--percentile", GENERATE("99", "p99", " 99% ")})["tail"];
  CHECK(tail["count"] > 5);
  check_members(tail["causes"].at(0), R"({"scope": "database", "kind": "running", "excess_ns": 500000})");
  CHECK(explained({"request", "--percentile", "99.9"})["tail"]["causes"].at(0)["scope"] == "collect");
  check_refused(tacho("explain", {"--percentile", "0.99"}), "not a number above 50");
}

TEST_CASE_METHOD(MadeServer, "explain --where and --by compare only those with the same argument") {
  check_members(explained({"request", "--where", "route=search"})["summary"], R"({"count": 61})");
  CHECK(tacho("explain", {"--where", "route=serch"}).out.starts_with("No frame, scope or span matches --where."));
  const Json roots = explained({"request", "--by", "route"})["summary"]["roots"];
  REQUIRE(roots.size() == 1);
  check_members(roots[0], R"({"scope": "collect", "hitches": 10})");
}

TEST_CASE_METHOD(MadeGame, "explain ranks many small hitches above a few large ones that cost less") {
  play(5000, [&](int frame) {
    step("rare", frame % 100 == 50 ? 13'000 : 1000);
    step("common", frame % 20 == 7 ? 7000 : 1000);
  });
  const Json roots = explained()["summary"]["roots"];
  REQUIRE(roots.size() == 2);
  check_members(roots[0], R"({"scope": "common", "estimated": true})");
  CHECK(std::abs(roots[0]["hitches"].get<int>() - 250) < 75);
  CHECK(std::abs(roots[0]["excess_ns"].get<Nanos>() - 1500 * kMillisecond) < 450 * kMillisecond);
  check_members(roots[1], R"({"scope": "rare", "hitches": 50, "excess_ns": 600000000, "estimated": false})");
}

TEST_CASE_METHOD(MadeGame, "explain --where takes the scopes if no frame has the argument") {
  play(60, [&](int frame) { step("load", frame == 30 ? 30'000 : 1000, {string_value("level", "cave")}); });
  check_members(explained({"--where", "level=cave"})["slowest"].at(0), R"({"name": "load", "hitch": true})");
}

TEST_CASE_METHOD(MadeGame, "explain finds a span by any spelling of its id, and by its wall-clock time") {
  const auto id_of = [](int request) {
    return Value{"id", FieldType::id128, 0, static_cast<char>(request) + std::string(14, '\0') + '\x4b'};
  };
  for (int request = 1; request <= 60; ++request) {
    builder.add(main, now * kMicrosecond, {"async_begin", "request", {id_of(request)}});
    builder.add(main, (now += request == 9 ? 9000 : 1000) * kMicrosecond, {"async_end", "request", {id_of(request)}});
  }
  const std::string hex = "4b00000000000000000000000000002a";
  const Json span = explained({"--id", "0x" + hex})["slowest"].at(0);
  check_members(span, R"({"duration_ns": 1000000, "hitch": false})");
  for (const std::string& id :
       {hex, "00-" + hex + "-00f067aa0ba902b7-01", std::string("4B000000-0000-0000-0000-00000000002A")})
    CHECK(explained({"--id", id})["slowest"] == Json::array({span}));
  CHECK(explained({"--from", span["wall_time"], "--to", span["wall_time"]})["slowest"].at(0)["id"] == span["id"]);
  check_refused(tacho("explain", {"--id", "42"}), "no async span has the id 0x2a");
  check_refused(tacho("explain", {"--id", "4g"}), "is not an id");
}

}  // namespace tacho::test
