#include <algorithm>
#include <cmath>
#include <map>
#include <random>

#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

// Running, preempted, blocked and unknown, in microseconds; -1 for null.
using Parts = std::vector<Nanos>;

Parts parts_of(const Json& row) {
  Parts parts;
  Nanos sum = 0;
  for (const char* key : {"running_ns", "preempted_ns", "blocked_ns", "unknown_ns"}) {
    const Nanos part = row.at(key).is_null() ? 0 : row[key].get<Nanos>();
    parts.push_back(row[key].is_null() ? -1 : part / kMicrosecond);
    sum += part;
  }
  CHECK(sum == row["total_ns"].get<Nanos>());
  return parts;
}

// Thread 7 is in the scope "work" from 1000 to 2000 microseconds.
struct Working : MadeTrace {
  Working() { scope(builder.thread(7), 1000, 2000, "work"); }
  Json work() { return named(report()["scopes"], "work"); }
};

Strings names_in(const Json& rows) {
  Strings names;
  for (const Json& row : rows)
    names.push_back(std::string(row.value("depth", 0U), '.') + row["name"].get<std::string>());
  return names;
}

}  // namespace

TEST_CASE_METHOD(Working, "report: switches divide a scope's time") {
  known(1, 1500);
  preempted(7, 1100);
  runs(7, 1200);
  sleeps(7, 1300);
  known(1500, 3000);
  const Nanos waited = GENERATE(0, 150, 9000);
  runs(7, 1700, waited);
  const Nanos counted = std::min<Nanos>(waited, 400);
  CHECK(parts_of(work()) == Parts{500, 100 + counted, 400 - counted, 0});
  CHECK(work()["estimated"] == (waited > 0));
  check_members(row_with(report()["threads"], "tid", 7), R"({"preemptions":1,"sleeps":1,"scope_count":1})");
}

TEST_CASE_METHOD(Working, "report: time is unknown where the switches cannot tell") {
  Parts expected;
  SECTION("no data") { expected = {-1, -1, -1, 1000}; }
  SECTION("data for another time") {
    known(1, 900);
    expected = {-1, -1, -1, 1000};
  }
  SECTION("data that starts late, and no switch") {
    known(1400, 3000);
    expected = {600, 0, 0, 400};
  }
  SECTION("data that ends during a sleep") {
    known(1, 1500);
    sleeps(7, 1200);
    expected = {200, 0, 300, 500};
  }
  SECTION("a gap, then a switch out") {
    known(1, 1200);
    known(1400, 3000);
    preempted(7, 1500);
    runs(7, 1600);
    expected = {700, 100, 0, 200};
  }
  SECTION("a gap, then a switch in") {
    known(1, 1200);
    sleeps(7, 1100);
    known(1400, 3000);
    runs(7, 1600, 50);
    expected = {500, 0, 100, 400};
  }
  SECTION("a whole claim between two gaps without evidence") {
    known(1, 1100);
    known(1200, 1300);
    known(1400, 3000);
    expected = {700, 0, 0, 300};
  }
  SECTION("an event on a CPU that is not watched") {
    known(1, 3000);
    sleeps(7, 1300);
    expected = {300, 0, 0, 700};
  }
  SECTION("an event within the clocks' error of a switch") {
    known(1, 3000);
    sleeps(7, 1998);
    expected = {1000, 0, 0, 0};
  }
  CHECK(parts_of(work()) == expected);
}

TEST_CASE_METHOD(Working, "report: a new thread waits for its first CPU") {
  known(1, 3000);
  kernel(700, "thread_start", {unsigned_value("tid", 7)});
  runs(7, 900);
  kernel(2100, "thread_exit", {unsigned_value("tid", 7)});
  CHECK(parts_of(row_with(report()["threads"], "tid", 7))[1] == 200);
}

TEST_CASE_METHOD(MadeTrace, "report: without switches there are threads' totals and cpu-time") {
  builder.about({"source", "CSWITCH", "0", "perf events are refused"});
  const Stream main = builder.thread(7, "main");
  const auto read = [&](Nanos time, std::uint64_t value) {
    builder.add(main, time, {"reading", "", {unsigned_value("cpu-time", value)}});
  };
  builder.begin(main, 1000, "outer");
  builder.begin(main, 2000, "not read");
  builder.end(main, 3000);
  read(9000, 700);
  builder.end(main, 9000);
  for (const Nanos time : {5, 9}) {
    kernel(time, "thread_times",
           {unsigned_value("tid", 7), unsigned_value("running_ns", 400), unsigned_value("waiting_ns", 30)});
  }
  const Json all = report();
  check_members(named(all["scopes"], "outer"), R"({"running_ns":null,"unknown_ns":8000,"counters":{"cpu-time":700}})");
  check_members(named(all["scopes"], "not read"), R"({"counters":{"cpu-time":null}})");
  check_members(named(all["threads"], "main"), R"({"running_ns":800,"preempted_ns":60,"blocked_ns":null})");
  const std::string text = tacho("report").out;
  for (const char* part : {"Running (cpu-time)", "700 ns", "800 ns", "perf events are refused"})
    CHECK(contains(text, part));
}

TEST_CASE_METHOD(MadeTrace, "report: nesting, recursion, open scopes and the ways to slice them") {
  const Stream main = builder.thread(100, "main");
  builder.begin(main, 1000, "run");
  builder.begin(main, 10'000, "walk");
  scope(main, 20, 50, "walk");
  scope(main, 50, 55, "draw");
  builder.end(main, 100'000);
  scope(main, 200, 600, "draw");
  scope(builder.thread(101, "worker"), 300, 307, "draw");

  const Json scopes = report()["scopes"];
  CHECK(names_in(scopes) == Strings{"draw", "walk", "run"});
  check_members(scopes[0], R"({"count":3,"total_ns":412000,"min_ns":5000,"p50_ns":7000,"max_ns":400000})");
  check_members(scopes[1], R"({"count":2,"open":0,"total_ns":90000,"self_ns":85000})");
  check_members(scopes[2], R"({"count":0,"open":1,"total_ns":0,"min_ns":null,"p99_ns":null})");

  CHECK(names_in(report({"--sort", "p50", "--top", "1"})["scopes"]) == Strings{"walk"});
  CHECK(names_in(report({"--sort", "name"})["scopes"]) == Strings{"draw", "run", "walk"});
  CHECK(names_in(report({"--tree"})["tree"]) == Strings{"draw", "run", ".draw", ".walk", "..walk", "..draw"});
  CHECK(named(report({"--by-thread"})["threads"], "worker")["scopes"][0]["total_ns"] == 7000);
  CHECK(report({"--thread", "worker"})["scopes"] == report({"--thread", "101"})["scopes"]);
  CHECK(report({"--thread", "worker"})["scopes"][0]["total_ns"] == 7000);

  const Nanos start = report()["start_ts"];
  const Json part =
      report({"--from", std::to_string(50'000 - start) + "ns", "--to", std::to_string(300'000 - start) + " NS"});
  CHECK(names_in(part["scopes"]) == Strings{"draw"});
  CHECK(part["scopes"][0]["total_ns"] == 405'000);
}

TEST_CASE_METHOD(MadeTrace, "report: percentiles are within 1% and the rest is exact") {
  const int count = GENERATE(1, 200, 257, 150'000);
  const double spread = GENERATE(0.01, 3.0);
  std::mt19937_64 random(static_cast<unsigned>(count));
  std::lognormal_distribution<double> draw(9, spread);
  std::vector<Nanos> durations;
  const Stream main = builder.thread(1);
  constexpr Nanos kStart = 1000;
  Nanos time = kStart;
  for (int i = 0; i < count; ++i) {
    durations.push_back(static_cast<Nanos>(draw(random)));
    builder.begin(main, time, "a");
    builder.end(main, time += durations.back());
  }
  std::sort(durations.begin(), durations.end());
  const Json row = report()["scopes"][0];
  CHECK(row["total_ns"] == time - kStart);
  CHECK(row["min_ns"] == durations.front());
  CHECK(row["max_ns"] == durations.back());
  for (const auto& [key, percent] : std::map<std::string, unsigned>{{"p50_ns", 50}, {"p90_ns", 90}, {"p99_ns", 99}}) {
    const Nanos exact = durations[(durations.size() * percent + 99) / 100 - 1];
    const Nanos reported = row[key];
    CHECK(std::abs(reported - exact) <= exact / 100);
  }
}

TEST_CASE_METHOD(MadeTrace, "report: frames, counters and instants") {
  const Stream main = builder.thread(1);
  for (const Nanos time : {100, 116, 166, 182}) builder.add(main, time, {"frame", "main"});
  for (const Value& value :
       {signed_value("value", -3), unsigned_value("value", UINT64_MAX), real_value("value", NAN)}) {
    builder.add(main, 200, {"counter", "heap", {value}, "", "bytes"});
    builder.add(main, 200, {"instant", "hit"});
  }
  const Json all = report();
  check_members(all["frames"][0], R"({"name":"main","count":3,"total_ns":82,"p50_ns":16,"max_ns":50})");
  check_members(all["counters"][0], R"({"count":3,"min":-3,"max":18446744073709551615,"last":"NaN","unit":"bytes"})");
  check_members(all["instants"][0], R"({"name":"hit","count":3})");
}

TEST_CASE_METHOD(MadeTrace, "report: finished threads past the limit share a row") {
  for (Nanos i = 0; i < 600; ++i) {
    const Stream thread = builder.thread(200 + i % 3);
    scope(thread, 10 * i, 10 * i + 4, "job");
    builder.end_thread(thread, (10 * i + 5) * kMicrosecond);
    builder.cut_chunk();
  }
  const Json threads = report({"--by-thread", "--max-threads", "5"})["threads"];
  REQUIRE(threads.size() == 6);
  check_members(threads[5], R"({"tid":null,"threads":595,"scope_count":595})");
  check_members(threads[5]["scopes"][0], R"({"count":595,"total_ns":2380000,"p50_ns":4000})");
}

TEST_CASE_METHOD(MadeTrace, "report: a very deep tree needs no deep stack") {
  constexpr int kDepth = 100'000;
  const Stream main = builder.thread(1);
  for (int i = 0; i < kDepth; ++i) builder.begin(main, i, "down");
  for (int i = 0; i < kDepth; ++i) builder.end(main, kDepth + i);
  CHECK(contains(tacho("report", {"--tree"}).out, "and 99,900 more"));
  CHECK(read_file(exported("folded")).size() < 20'000'000);
}

}  // namespace tacho::test
