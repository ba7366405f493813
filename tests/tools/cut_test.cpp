#include <filesystem>
#include <functional>
#include <map>
#include <set>

#include "tests/support/traced.hpp"
#include "tests/tools/editing.hpp"

namespace tacho::test {
namespace {

constexpr Nanos kUs = kMicrosecond;

struct Cutting : MadeTrace {
  std::string cut_us(Nanos from, Nanos to) { return cut(path(), from * kUs, to * kUs, folder / "cut.tacho"); }
  static Json json(const std::string& command, const std::string& trace) {
    return json_of(test::tacho({command, "--json", trace}));
  }

  Stream main = builder.thread(100, "main");
};

// The events in the range, after the begins and arguments of the scopes that are open at its start.
std::vector<Json> expected_in(const std::vector<Json>& all, Nanos from, Nanos to) {
  std::map<std::uint32_t, std::vector<std::vector<Json>>> open;
  std::vector<Json> events;
  for (const Json& event : all) {
    if (event["ts"] >= to) break;
    auto& scopes = open[event.value("tid", 0U)];
    if (event["ts"] >= from) {
      events.push_back(event);
    } else if (event["type"] == "begin") {
      scopes.push_back({event});
    } else if (event["type"] == "args") {
      scopes.back().push_back(event);
    } else if (event["type"] == "end") {
      scopes.pop_back();
    }
  }
  for (const auto& [tid, scopes] : open) {
    for (const std::vector<Json>& scope : scopes) events.insert(events.end(), scope.begin(), scope.end());
  }
  std::ranges::sort(events, {}, [](const Json& event) { return event["ts"].get<Nanos>(); });
  return events;
}

void check_cut(const std::string& trace, const std::vector<Json>& expected, Nanos from) {
  std::vector<Json> events = events_of(trace);
  REQUIRE(events.size() == expected.size());
  for (std::size_t i = 0; i < events.size(); ++i) {
    const bool restored = events[i].erase("restored") == 1;
    if (events[i] != expected[i]) FAIL(events[i] << " is not " << expected[i]);
    if (restored != (events[i]["ts"] < from)) FAIL_CHECK(events[i] << " is wrongly marked");
  }
}

}  // namespace

TEST_CASE("cut: holds exactly the range's events and the scopes open at its start, also when cut again") {
  std::mt19937 random(GENERATE(1U, 2U, 3U));
  TraceBuilder builder;
  const TempDir folder;
  add_random_events(builder, random, 1500);
  write_file(folder / "all.tacho", builder.finish());
  const std::vector<Json> all = events_of(folder / "all.tacho");
  const auto time_of = [&](std::size_t least, std::size_t choices) {
    return all.at(least + random() % choices)["ts"].get<Nanos>() + static_cast<Nanos>(random() % 2);
  };

  for (int round = 0; round < 4; ++round) {
    const Nanos from = time_of(0, 500);
    const Nanos to = time_of(1000, 500);
    check_cut(cut(folder / "all.tacho", from, to, folder / "cut.tacho"), expected_in(all, from, to), from);
    const Nanos inner = round == 0 ? from : time_of(500, 400);
    const std::string again = cut(folder / "cut.tacho", inner - from + 1, to, folder / "again.tacho");
    check_cut(again, expected_in(all, inner, to), inner);
  }
}

TEST_CASE_METHOD(Cutting, "cut: what straddles an edge has its true duration or is open") {
  builder.about({"metadata", "build", "abc"});
  builder.about({"of_a_later_release", "kept"});
  builder.begin(builder.thread(101, "idle"), 2 * kUs, "waits");
  const Stream gone = builder.thread(102, "gone");
  builder.begin(gone, 3 * kUs, "abandoned");
  builder.end_thread(gone, 4 * kUs);
  scope(main, 10, 120, "early");
  for (const Nanos time : {130, 140, 170}) builder.add(main, time * kUs, {"frame", "tick"});
  scope(main, 190, 300, "late");
  builder.add(main, 400 * kUs, {"frame", "tick"});

  const std::string trace = cut_us(100, 200);
  const Json report = json("report", trace);
  check_members(named(report["scopes"], "early"), R"({"count":1,"total_ns":110000,"restored":1})");
  check_members(named(report["scopes"], "late"), R"({"count":0,"open":1,"max_ns":null})");
  check_members(named(report["scopes"], "waits"), R"({"count":0,"open":1})");
  CHECK(report["scopes"].size() == 3);
  check_members(named(report["frames"], "tick"), R"({"count":2,"open":1,"max_ns":30000})");
  const Json info = json("info", trace);
  check_members(info, R"({"start_ts":100000,"duration_ns":100000,"ending":"snapshot","ending_detail":"cut",
                          "metadata":{"build":"abc"},"thread_count":2,"damage":[]})");
  CHECK(named(info["threads"], "idle")["tid"] == 101);
  CHECK(contains(read_file(trace), "of_a_later_release"));
}

TEST_CASE("cut: spans, fibers' scopes and locks that end in the range have their true durations") {
  Traced traced;
  REQUIRE(
      traced.run({"tangled_fibers", GENERATE(as<std::string>(), "1", "2")}, {"TACHO_CATEGORIES=*,-hidden"}).status ==
      0);
  const Json whole = Cutting::json("report", traced.path());
  const std::vector<Json> all = events_of(traced.path());
  std::vector<Nanos> edges;  // the hardest are just after an event of a fiber's or a lock's
  for (const Json& event : all) {
    if (event["type"] == "fiber_leave" || event["type"] == "fiber_enter" || event["type"] == "lock_wait")
      edges.push_back(event["ts"].get<Nanos>() + 1);
  }

  for (std::size_t edge = 20; edge < edges.size(); edge += 9) {
    const Nanos from = edges[edge];
    std::set<std::string> ending;
    for (const Json& event : all) {
      if (event["ts"] >= from && (event["type"] == "end" || event["type"] == "async_end")) ending.insert(event["name"]);
    }
    REQUIRE(tacho({"cut", traced.path(), "--from", std::to_string(from), "-o", traced.dir / "cut.tacho"}).status == 0);
    const Json report = Cutting::json("report", traced.dir / "cut.tacho");
    for (const Json& row : report["scopes"]) {
      const Json original = named(whole["scopes"], row["name"]);
      INFO(row << " was " << original);
      CHECK(ending.erase(row["name"]) == row["count"]);
      CHECK(row["total_ns"] == original["total_ns"]);
      for (const char* part : {"suspended_ns", "blocked_ns"}) CHECK(row[part] <= original[part]);
    }
    CHECK(ending.empty());
    for (const Json& row : report["locks"]) {
      const Json original = named(whole["locks"], row["name"]);
      INFO(row << " was " << original);
      CHECK(row["hold_total_ns"] == original["hold_total_ns"]);
      CHECK(row["count"] == std::ranges::count_if(all, [&](const Json& event) {
              return event["type"] == "lock_acquired" && event["name"] == row["name"] && event["ts"] >= from;
            }));
    }
    CHECK(named(report["pools"], "pool")["live_bytes"].is_null());
  }
}

TEST_CASE_METHOD(Cutting, "cut: each thread starts in the state that the scheduler left it in") {
  const Stream waiting = builder.thread(101);
  const Stream busy = builder.thread(102);
  scope(main, 10, 150, "asleep");
  scope(waiting, 10, 160, "ready");
  scope(busy, 10, 170, "busy");
  known(5, 1000);
  kernel(6, "thread_name", {unsigned_value("tid", 103)});
  sleeps(100, 20);
  sleeps(101, 30, 1);
  kernel(40, "wake_up", {unsigned_value("tid", 101)});
  runs(100, 140, 10);
  runs(101, 150, 0, 1);

  const std::string trace = cut_us(100, 200);
  const Json report = json("report", trace);
  const Json& scopes = report["scopes"];
  check_members(named(scopes, "asleep"),
                R"({"unknown_ns":90000,"blocked_ns":30000,"preempted_ns":10000,"running_ns":10000})");
  check_members(named(scopes, "ready"),
                R"({"unknown_ns":90000,"blocked_ns":0,"preempted_ns":50000,"running_ns":10000})");
  check_members(named(scopes, "busy"), R"({"unknown_ns":90000,"running_ns":70000})");
  CHECK(row_with(report["threads"], "tid", 100)["sleeps"] == 0);
  CHECK(json("info", trace)["switches_until"] == 200 * kUs);
}

TEST_CASE_METHOD(Cutting, "cut: counts the losses that may be in the range") {
  const auto lose = [&](Nanos time, std::uint64_t count) {
    builder.add(main, time * kUs, {"lost", "", {unsigned_value("count", count)}});
    scope(main, time, time + 1, "work");
  };
  lose(50, 1);
  lose(150, 10);
  lose(250, 100);
  lose(350, 1000);
  CHECK(json("info", cut_us(100, 200))["lost"] == 110);
  CHECK(json("info", cut_us(351, 400))["lost"] == 0);
}

TEST_CASE_METHOD(Cutting, "cut: counts losses correctly when most chunks have none") {
  for (Nanos time = 10; time < 400; time += 10) {
    if (time % 100 == 50) builder.add(main, time * kUs, {"lost", "", {unsigned_value("count", time)}});
    scope(main, time, time + 1, "work");
    builder.cut_chunk();
  }
  CHECK(json("info", cut_us(100, 200))["lost"] == 150);
  CHECK(json("info", cut_us(100, 245))["lost"] == 150 + 250);
}

TEST_CASE_METHOD(Cutting, "cut: keeps the arguments that a fiber adds to its scope in a later turn") {
  const auto turn = [&](Nanos time, std::uint64_t scopes, const std::function<void()>& work) {
    builder.add(main, time * kUs, {"fiber_enter", "", {unsigned_value("id", 7)}});
    work();
    builder.add(main, (time + 5) * kUs,
                {"fiber_leave", "", {unsigned_value("id", 7), unsigned_value("scopes", scopes)}});
    if (scopes > 0) builder.end(main, (time + 5) * kUs);
    builder.cut_chunk();
  };
  turn(10, 1, [&] { builder.begin(main, 11 * kUs, "job"); });
  turn(20, 0, [] {});
  turn(30, 0, [&] { builder.add(main, 31 * kUs, {"args", "", {unsigned_value("step", 2)}}); });
  turn(150, 0, [&] { builder.add(main, 151 * kUs, {"fiber_end"}); });

  const std::vector<Json> events = events_of(cut_us(100, 200));
  check_members(row_with(events, "type", "args"), R"({"name":"job","ts":31000,"args":{"step":2}})");
  check_members(row_with(events, "type", "end"), R"({"name":"job","ts":151000})");
}

TEST_CASE_METHOD(Cutting, "cut: keeps the latest value of an argument that is set thousands of times") {
  builder.begin(main, kUs, "loop");
  for (std::uint64_t step = 1; step <= 3000; ++step)
    builder.add(main, kUs + static_cast<Nanos>(step), {"args", "", {unsigned_value("step", step)}});
  builder.end(main, 150 * kUs);
  const std::vector<Json> events = events_of(cut_us(100, 200));
  CHECK(events.size() < 1100);
  CHECK(events.at(events.size() - 2)["args"]["step"] == 3000);
}

TEST_CASE_METHOD(Cutting, "cut: carries more open spans than fit in one chunk, also when cut again") {
  constexpr std::uint64_t kSpans = 6000;
  for (std::uint64_t id = 1; id <= kSpans; ++id) {
    builder.add(main, kUs,
                {"async_begin", "job", {unsigned_value("id", id), string_value("text", std::string(1000, 'x'))}});
    if (id % 100 == 0) builder.cut_chunk();
  }
  for (std::uint64_t id = 1; id <= kSpans; ++id)
    builder.add(main, 150 * kUs, {"async_end", "job", {unsigned_value("id", id)}});
  const std::string first = cut_us(100, 200);
  for (const std::string& trace : {first, cut(first, 10 * kUs, 100 * kUs, folder / "again.tacho")})
    check_members(named(json("report", trace)["scopes"], "job"), R"({"count":6000,"open":0,"min_ns":149000})");
}

TEST_CASE_METHOD(Cutting, "cut: a range that starts in a hole keeps the true begin of a scope that began in it") {
  builder.begin(main, 10 * kUs, "outer");
  scope(main, 20, 30, "early");
  scope(main, 120, 350, "across");
  builder.end(main, 360 * kUs);
  const std::string pieces = merge(
      {cut(path(), 1, 100 * kUs, folder / "a"), cut(path(), 300 * kUs, 400 * kUs, folder / "b")}, folder / "pieces");
  const Json scopes = json("report", cut(pieces, 200 * kUs, 400 * kUs, folder / "cut.tacho"))["scopes"];
  check_members(named(scopes, "across"), R"({"count":1,"total_ns":230000})");
  check_members(named(scopes, "outer"), R"({"count":1,"total_ns":350000})");
}

TEST_CASE_METHOD(Cutting, "cut: takes times from the start, from the end and as a ts, and refuses others") {
  for (Nanos second = 2; second <= 6; ++second) builder.add(main, second * kSecond, {"instant", "tick"});
  const auto ticks = [&](Strings range) {
    range.insert(range.end(), {"-o", "-"});
    const Result result = tacho("cut", range);
    REQUIRE(result.status == 0);
    write_file(folder / "piped.tacho", result.out);
    return events_of(folder / "piped.tacho").size();
  };
  CHECK(ticks({}) == 5);
  CHECK(ticks({"--from", " 2.5 S"}) == 4);
  CHECK(ticks({"--to", "3500ms"}) == 2);
  CHECK(ticks({"--from=-1.5s"}) == 2);
  CHECK(ticks({"--from", "3000000000", "--to", "5000000000"}) == 2);

  for (const auto& [from, to, cause] : std::vector<std::array<std::string, 3>>{
           {"5", "9s", "250ms"}, {"soon", "9s", "'soon'"}, {"3s", "3s", "later"}, {"7s", "8s", "lasts 6.00 s"}}) {
    const Result result = tacho("cut", {"--from", from, "--to", to, "-o", folder / "out.tacho"});
    CHECK(result.status == 2);
    CHECK(contains(result.err, cause));
  }
  CHECK(folder.names() == Strings{"made.tacho", "piped.tacho"});
}

TEST_CASE_METHOD(Cutting, "cut and merge: destroy neither an input nor an earlier trace") {
  scope(main, 10, 20, "work");
  const std::string before = read_file(path());
  const std::string command = GENERATE("cut", "merge");
  std::filesystem::create_symlink(path(), folder / "link");
  for (const std::string& out : {path(), folder / "link", folder.path(), folder / "no/folder"}) {
    CHECK(tacho(command, {"-o", out}).status == 2);
  }
  write_file(folder / "out.tacho", "earlier");
  CHECK(tacho(command, {"-o", folder / "out.tacho"}).status == 0);
  CHECK(read_file(path()) == before);
  CHECK(read_file(folder / "out.1.tacho") == "earlier");
  CHECK(folder.names() == Strings{"link", "made.tacho", "out.1.tacho", "out.tacho"});
  CHECK((std::filesystem::status(folder / "out.tacho").permissions() & std::filesystem::perms::all) ==
        std::filesystem::perms{0600});
}

TEST_CASE_METHOD(Cutting, "cut and merge: take their number of threads from TACHO_JOBS") {
  scope(main, 10, 20, "work");
  const Strings command = {GENERATE("cut", "merge"), path(), "-o", folder / "out.tacho"};
  CHECK(test::tacho(command, {"TACHO_JOBS=1"}).status == 0);
  CHECK(contains(test::tacho(command, {"TACHO_JOBS=many"}).err, "TACHO_JOBS: 'many'"));
}

TEST_CASE("cut and merge: keep all that is readable of a damaged trace, and say so from then on") {
  const std::string command = GENERATE("cut", "merge");
  std::mt19937 random(4);
  TraceBuilder builder;
  const TempDir folder;
  add_random_events(builder, random, 1000);
  std::string bytes = builder.finish();
  if (GENERATE(true, false)) {
    bytes[bytes.size() / 2] ^= 1;
  } else {
    bytes.resize(bytes.size() / 2);
  }
  write_file(folder / "in.tacho", bytes);

  const Result result = tacho({command, folder / "in.tacho", "-o", folder / "out.tacho"});
  CHECK(result.status == 3);
  CHECK(contains(result.err, "in.tacho is damaged"));
  const Result dump = tacho({"dump", folder / "out.tacho"});
  CHECK(dump.status == 0);
  CHECK((dump.out == tacho({"dump", folder / "in.tacho"}).out));
  CHECK(contains(tacho({"report", folder / "out.tacho"}).out, "made from a damaged trace"));
}

TEST_CASE("cut: keeps a crash only if it is in the range") {
  const Traced traced;
  REQUIRE(traced.run({"tools_end", "abort"}).signal != 0);
  const Json crash = Cutting::json("info", traced.path())["crash"];
  const std::string time = crash["ts"].dump();
  REQUIRE(tacho({"cut", traced.path(), "--from", time, "-o", traced.dir / "end.tacho"}).status == 0);
  const Json end = Cutting::json("info", traced.dir / "end.tacho");
  CHECK(end["ending"] == "signal");
  CHECK(end["crash"] == crash);
  check_members(end["threads"][0]["open"].back(), R"({"name":"doomed","args":{"attempt":3}})");
  REQUIRE(tacho({"cut", traced.path(), "--to", time, "-o", traced.dir / "start.tacho"}).status == 0);
  check_members(Cutting::json("info", traced.dir / "start.tacho"), R"({"ending":"snapshot","crash":null})");
}

}  // namespace tacho::test
