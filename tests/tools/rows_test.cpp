// What shares a row of a report, and what a row's totals count.
#include <algorithm>
#include <map>
#include <random>

#include "formats/read/trace_reader.hpp"
#include "tests/support/traced.hpp"
#include "tests/tools/editing.hpp"

namespace tacho::test {
namespace {

Json labelled(const Json& rows, const std::string& label) { return row_with(rows, "label", label); }

class MadeRows : public MadeTrace {
 public:
  void add(Nanos time, const Made& event) { builder.add(main, time * kMicrosecond, event); }
  void end(Nanos time) { builder.end(main, time * kMicrosecond); }
  void link(Nanos time, const std::string& type, const std::string& category, std::uint64_t id) {
    add(time, {type, "read", {unsigned_value("id", id), unsigned_value("size", 10 * id)}, category});
  }
  void count(Nanos time, std::int64_t value, const std::string& category = "", const std::string& unit = "") {
    add(time, {"counter", "level", {signed_value("value", value)}, category, unit});
  }

  const Stream main = builder.thread(100, "main");
};

}  // namespace

TEST_CASE_METHOD(MadeRows, "Scopes of one name in two categories have separate rows") {
  const bool dynamic = GENERATE(false, true);
  for (Nanos time = 1000; time < 4000; time += 1000) {
    add(time, {"begin", "read", {}, "net", "", dynamic});
    end(time + 10);
    add(time + 100, {"begin", "read", {}, "disk", "", dynamic});
    end(time + 200);
  }
  scope(main, 5000, 5001, "write");

  const Json all = report({"--tree"});
  const Json by_thread = report({"--by-thread"})["threads"][0]["scopes"];
  for (const Json& rows : {all["scopes"], all["tree"], by_thread}) {
    check_members(labelled(rows, "net/read"), R"({"name": "read", "category": "net", "count": 3, "total_ns": 30000})");
    check_members(labelled(rows, "disk/read"), R"({"name": "read", "category": "disk", "total_ns": 300000})");
    check_members(labelled(rows, "write"), R"({"category": "default", "track": null})");
  }
  CHECK(contains(tacho("report").out, "disk/read"));
  CHECK(read_file(exported("folded")) == "net/read 30000\ndisk/read 300000\nwrite 1000\n");

  const auto explained = [&](const std::string& name) {
    return json_of(tacho("explain", {name, "--json", "--top", "100"}))["slowest"];
  };
  CHECK(explained("read").size() == 6);
  CHECK(explained("net/read").size() == 3);
  check_members(explained("net/read")[0], R"({"name": "read", "category": "net", "typical_ns": 10000})");
  check_members(explained("disk/*")[0], R"({"category": "disk", "typical_ns": 100000})");
  CHECK(explained("default/write").size() == 1);
  CHECK(tacho("explain", {"d*"}).status == 2);
}

TEST_CASE_METHOD(MadeRows, "A cause is not offset by a scope of its name in another category") {
  for (Nanos frame = 0, time = 1000; frame <= 20; ++frame) {
    add(time, {"frame", "main"});
    add(time, {"begin", "read", {}, "net"});
    end(time += frame == 10 ? 900 : 10);
    add(time, {"begin", "read", {}, "disk"});
    end(time += frame == 10 ? 10 : 500);
  }
  check_members(json_of(tacho("explain", {"--json"}))["slowest"][0]["causes"][0],
                R"({"scope": "read", "category": "net", "excess_ns": 890000})");
  CHECK(contains(tacho("explain").out, "\"net/read\" took 900 us"));
}

TEST_CASE_METHOD(MadeRows, "Spans, flows, locks and pools with one name and id are kept apart by their category") {
  for (const char* type : {"async_begin", "flow_begin", "lock_acquired", "alloc"}) link(10, type, "net", 1);
  for (const char* type : {"async_begin", "flow_begin", "lock_acquired", "alloc"}) link(20, type, "disk", 1);
  for (const char* type : {"async_end", "flow_end", "lock_released", "free"}) link(30, type, "net", 1);
  for (const char* type : {"async_end", "flow_end", "lock_released"}) link(90, type, "disk", 1);

  const Json whole = report();
  const Json part = json_of(test::tacho({"report", cut(path(), 25'000, 100'000, folder / "cut.tacho"), "--json"}));
  for (const Json& all : {whole, part}) {
    for (const char* table : {"scopes", "flows"}) {
      check_members(labelled(all[table], "net/read"), R"({"count": 1, "open": 0, "total_ns": 20000})");
      check_members(labelled(all[table], "disk/read"), R"({"count": 1, "open": 0, "total_ns": 70000})");
    }
    check_members(labelled(all["locks"], "net/read"), R"({"hold_total_ns": 20000})");
    check_members(labelled(all["locks"], "disk/read"), R"({"hold_total_ns": 70000})");
  }
  check_members(labelled(whole["pools"], "net/read"), R"({"allocations": 1, "live_bytes": 0})");
  check_members(labelled(whole["pools"], "disk/read"), R"({"allocations": 1, "live_bytes": 10})");
}

TEST_CASE_METHOD(MadeRows, "An end without a category ends the span that began in one") {
  link(10, "async_begin", "net", 1);
  link(20, "async_begin", "disk", 2);
  link(30, "async_end", "", 2);
  link(90, "async_end", "", 1);
  const Json rows = report()["scopes"];
  CHECK(rows.size() == 2);
  check_members(labelled(rows, "net/read"), R"({"count": 1, "total_ns": 80000})");
  check_members(labelled(rows, "disk/read"), R"({"count": 1, "total_ns": 10000})");
}

TEST_CASE_METHOD(MadeRows, "A scope, an async span and the spans of each track have separate rows") {
  scope(main, 1, 2, "read");
  link(10, "async_begin", "", 1);
  link(30, "async_end", "", 1);
  for (const auto& [track, end] : std::map<std::string, std::int64_t>{{"gpu", 5000}, {"dma", 8000}})
    add(40, {"span", "read", {string_value("track", track), signed_value("begin", 1000), signed_value("end", end)}});
  const Json rows = report()["scopes"];
  check_members(labelled(rows, "read"), R"({"count": 1, "total_ns": 1000, "track": null})");
  check_members(labelled(rows, "read@async"), R"({"count": 1, "total_ns": 20000, "track": null})");
  check_members(labelled(rows, "read@gpu"), R"({"name": "read", "total_ns": 4000, "track": "gpu"})");
  check_members(labelled(rows, "read@dma"), R"({"name": "read", "total_ns": 7000, "track": "dma"})");
}

TEST_CASE_METHOD(MadeRows, "Frames and instants are kept apart by category, and counters by unit too") {
  for (const Nanos time : {10, 20, 30}) {
    add(time, {"frame", "tick", {}, "audio"});
    add(time, {"instant", "hit", {}, "cache"});
    add(time + 1, {"frame", "tick", {}, "video"});
  }
  add(40, {"instant", "hit", {}, "player"});
  count(50, 1, "net", "B");
  count(51, 2, "net");
  count(52, 30, "net", "ms");
  count(53, 400, "disk", "B");
  const Json all = report();
  check_members(labelled(all["frames"], "audio/tick"), R"({"count": 2, "min_ns": 10000})");
  check_members(labelled(all["instants"], "cache/hit"), R"({"count": 3})");
  check_members(labelled(all["instants"], "player/hit"), R"({"count": 1})");
  check_members(labelled(all["counters"], "net/level@B"), R"({"name": "level", "unit": "B", "count": 2, "max": 2})");
  check_members(labelled(all["counters"], "net/level@ms"), R"({"count": 1, "max": 30})");
  check_members(labelled(all["counters"], "disk/level"), R"({"count": 1, "max": 400})");
  CHECK(contains(read_file(exported("chrome")), "disk/level"));
}

TEST_CASE_METHOD(MadeRows, "A recursive scope's time, its parts and its counters count once") {
  builder.about({"source", "count:page-faults", "1", ""});
  known(1, 1000);
  const auto end_with = [&](Nanos time, std::uint64_t faults) {
    add(time, {"reading", "", {unsigned_value("page-faults", faults)}});
    end(time);
  };
  add(10, {"begin", "even"});
  add(20, {"begin", "odd"});
  add(30, {"begin", "even"});
  sleeps(100, 40);
  runs(100, 70, 10);
  end_with(80, 5);
  end_with(90, 6);
  end_with(110, 7);

  const char* const expected = R"({"count": 2, "total_ns": 100000, "mean_ns": 75000, "running_ns": 70000,
      "blocked_ns": 20000, "preempted_ns": 10000, "counters": {"page-faults": 7}})";
  check_members(named(report()["scopes"], "even"), expected);
  check_members(named(report({"--by-thread"})["threads"][0]["scopes"], "even"), expected);
  const Json tree = report({"--tree"})["tree"];
  check_members(row_with(tree, "depth", 0), R"({"total_ns": 100000, "counters": {"page-faults": 7}})");
  check_members(row_with(tree, "depth", 2), R"({"total_ns": 50000, "counters": {"page-faults": 5}})");
  CHECK(named(report({"--from", at(25'000)})["scopes"], "even")["total_ns"] == 50'000);
  CHECK(named(report({"--to", at(25'000)})["scopes"], "even")["total_ns"] == 100'000);
}

TEST_CASE_METHOD(MadeRows, "A total is the time that a name's finished scopes cover, however they recurse") {
  std::mt19937 random(GENERATE(1U, 2U));
  const std::size_t names = GENERATE(3U, 200U);
  // The ends rise, so a new interval replaces those that it contains.
  std::map<std::string, std::vector<std::pair<Nanos, Nanos>>> covered;
  std::vector<std::pair<std::string, Nanos>> open;
  Nanos time = 1000;
  for (int step = 0; step < 20'000; ++step) {
    time += 1 + static_cast<Nanos>(random() % 50);
    if (random() % 300 == 0) builder.add(main, time, {"instant", "breaks a run of scopes"});
    if (open.empty() || random() % 2 == 0) {
      builder.begin(main, time, open.emplace_back(std::to_string(random() % names), time).first);
      continue;
    }
    builder.end(main, time);
    auto& intervals = covered[open.back().first];
    while (!intervals.empty() && intervals.back().first > open.back().second) intervals.pop_back();
    intervals.emplace_back(open.back().second, time);
    open.pop_back();
  }
  for (const Json& rows : {report()["scopes"], report({"--by-thread"})["threads"][0]["scopes"]}) {
    for (const Json& row : rows) {
      Nanos total = 0;
      for (const auto& [begin, end] : covered[row["name"]]) total += end - begin;
      CHECK(row["total_ns"] == total);
      CHECK(row["unknown_ns"] == total);
    }
  }
}

TEST_CASE_METHOD(MadeRows, "A counter's mean weighs each value by how long it stood") {
  for (Nanos time = 100; time < 110; ++time) count(time, 1000);
  count(110, 0);
  count(1000, 100);
  add(1100, {"instant", "the end"});
  for (const Nanos time : {1101, 1102, 1200})
    add(time, {"counter", "sent", {signed_value("value", time == 1102 ? 40 : 10)}, "", "", false, "delta"});
  CHECK(named(report({"--to", at(1'100'000)})["counters"], "level")["mean"] == 20.0);
  CHECK(named(report()["counters"], "level")["mean"].get<double>() == Approx(30'000.0 / 1100));
  check_members(named(report()["counters"], "sent"), R"({"mean": 20.0, "total": 60})");
}

TEST_CASE_METHOD(MadeRows, "An integer counter stays exact above 2^53") {
  constexpr std::int64_t kLarge = (std::int64_t{1} << 60) + 1;
  const std::int64_t sign = GENERATE(1, -1);
  count(10, sign * kLarge);
  count(20, sign * (kLarge + 4));
  add(30, {"instant", "the end"});
  const Json row = report()["counters"][0];
  CHECK(row[sign > 0 ? "min" : "max"].dump() == std::to_string(sign * kLarge));
  CHECK(row["mean"].dump() == std::to_string(sign * (kLarge + 2)));
  CHECK(row["last"].dump() == std::to_string(sign * (kLarge + 4)));
  CHECK(contains(tacho("report").out, std::to_string(sign * (kLarge + 2))));
}

TEST_CASE_METHOD(Traced, "Unmatched begins get a remark that names them") {
  record({"begins_without_ends", GENERATE("bare", "enclosed")});
  for (const char* command : {"report", "explain"})
    CHECK(contains(tacho({command, path()}).out, "10 scopes never ended: \"parse\" (10)"));
}

TEST_CASE_METHOD(MadeRows, "In a killed program, only scopes that pile up get the remark on unmatched begins") {
  const Nanos depth = GENERATE(3, 100);
  for (Nanos time = 1; time <= depth; ++time) add(time, {"begin", "parse"});
  write_file(folder / "killed.tacho", builder.finish("killed"));
  CHECK(contains(test::tacho({"report", folder / "killed.tacho"}).out, "TRACE_BEGIN") == (depth == 100));
}

TEST_CASE_METHOD(Traced, "Every pass over a live trace sees the same events") {
  const auto program = start({"records_on_request"});
  program->await_output("round 1");
  const auto scopes_in = [](Trace& trace) {
    TraceReader reader(trace);
    int scopes = 0;
    while (const Event* event = reader.next())
      scopes += event->type == EventType::end && trace.name(event->name) == "step";
    return scopes;
  };
  Trace first(path());
  CHECK(scopes_in(first) == 1000);

  program->tell("+");
  program->await_output("round 2");
  CHECK(scopes_in(first) == 1000);

  program->tell(".");
  REQUIRE(program->wait().status == 0);
  CHECK(scopes_in(first) == 1000);
  CHECK(first.recordings().front().ending == EndingKind::running);
  CHECK(first.damage().empty());
  Trace reopened(path());
  CHECK(scopes_in(reopened) == 2000);
}

TEST_CASE_METHOD(MadeRows, "cut: keeps each of 200,000 open spans") {
  constexpr std::uint64_t kSpans = 200'000;
  Nanos time = 1000;
  for (std::uint64_t id = 0; id < kSpans; ++id)
    builder.add(main, ++time, {"async_begin", "connection", {unsigned_value("id", id)}});
  builder.add(main, 2 * time, {"async_end", "connection", {unsigned_value("id", 0)}});
  const Json part = json_of(test::tacho({"report", cut(path(), time + 1, 3 * time, folder / "cut.tacho"), "--json"}));
  check_members(part["scopes"][0], R"({"count": 1, "open": 199999})");
}

TEST_CASE_METHOD(MadeRows, "cut: keeps an early argument of a scope that gains thousands more") {
  add(1, {"begin", "session"});
  add(2, {"args", "", {unsigned_value("user", 7)}});
  for (std::uint64_t round = 1; round <= 5000; ++round) add(3, {"args", "", {unsigned_value("round", round)}});
  end(20);
  const Json events = events_of(cut(path(), 10'000, 30'000, folder / "cut.tacho"));
  check_members(row_with(events, "type", "end"), R"({"args": {"user": 7, "round": 5000}})");
}

TEST_CASE_METHOD(MadeRows, "cut: says that it leaves out a span that may have ended among lost events") {
  link(10, "async_begin", "", 1);
  add(20, {"lost", "", {unsigned_value("count", 5)}});
  scope(main, 40, 50, "later");
  CHECK(contains(tacho("cut", {"--from", at(30'000), "-o", folder / "cut.tacho"}).err, "leaves out"));
  CHECK(contains(test::tacho({"report", folder / "cut.tacho"}).out, "leaves out"));
}

}  // namespace tacho::test
