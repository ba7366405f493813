// --where, --by and numeric arguments, in report, check and diff.
#include "tests/tools/gates.hpp"

namespace tacho::test {
namespace {

struct Requests {
  // Every tenth request has the route /b, lasts `slow` longer in "db", and learns at its end that it failed.
  std::string record(Nanos slow = 9000, std::uint64_t rows = 50) {
    Sequence run;
    for (int i = 0; i < 100; ++i) {
      const bool is_slow = i % 10 == 0;
      run.builder.begin(run.thread, run.now, "req", {string_value("route", is_slow ? "/b" : "/a")});
      run.scopes("parse", 1, 1000).scopes("db", is_slow ? 1 : 0, slow);
      run.builder.add(run.thread, run.now, {"args", "", {signed_value("status", is_slow ? 500 : 200)}});
      run.builder.end(run.thread, run.now);
      run.builder.begin(run.thread, run.now, "scan", {unsigned_value("rows", rows), unsigned_value("count", 2)});
      run.builder.end(run.thread, run.now += 10);
    }
    return save(run);
  }
  std::string save(Sequence& run) { return run.save(folder / (std::to_string(saved++) + ".tacho")); }

  static Json report(const std::string& path, Strings options) {
    options.insert(options.begin(), {"report", path, "--json"});
    return json_of(tacho(options));
  }

  TempDir folder;
  int saved = 0;
};

}  // namespace

TEST_CASE_METHOD(Requests, "report --where keeps the scopes whose own arguments match, late ones included") {
  const std::string path = record();
  for (const auto& [condition, count] : std::vector<std::pair<std::string, int>>{{"route=/b", 10},
                                                                                 {"route!=/b", 90},
                                                                                 {"route=/*", 100},
                                                                                 {"route=*a", 90},
                                                                                 {"status=500", 10},
                                                                                 {"status=5e2", 10},
                                                                                 {"status=5*", 10},
                                                                                 {"status>200", 10},
                                                                                 {"status >= 200", 100},
                                                                                 {"status<1000", 100},
                                                                                 {"status<=200", 90}}) {
    CAPTURE(condition);
    const Json scopes = report(path, {"--where", condition})["scopes"];
    REQUIRE(scopes.size() == 1);
    CHECK(named(scopes, "req")["count"] == count);
  }
  CHECK(report(path, {"--where", "route=/a", "--where", "status=500"})["scopes"].empty());
  CHECK(contains(tacho({"report", path, "--where", "route=/B"}).out, "No frame, span or scope matches --where"));
  for (const char* wrong : {"route", "=x", "status>many"}) {
    const Result result = tacho({"report", path, std::string("--where=") + wrong});
    CHECK(result.status == 2);
    CHECK(contains(result.err, "--where"));
  }
}

TEST_CASE_METHOD(Requests, "a tree shows what is inside the selected scopes") {
  const std::string path = record();
  const Json tree = report(path, {"--tree", "--where", "status=500"})["tree"];
  REQUIRE(tree.size() == 3);
  check_members(tree[0], R"({"name":"req","count":10,"depth":0})");
  check_members(tree[1], R"({"name":"db","count":10,"depth":1})");
  check_members(tree[2], R"({"name":"parse","count":10,"depth":1})");
  const Json grouped = report(path, {"--tree", "--by", "status"})["tree"];
  check_members(grouped[3], R"({"name":"req","by":{"status":200},"count":90})");
  check_members(grouped[4], R"({"name":"parse","count":90,"depth":1})");
}

TEST_CASE_METHOD(Requests, "report --by gives a row to each value of scopes, spans and frames") {
  const Json scopes = report(record(), {"--by", "route", "--by", "status"})["scopes"];
  CHECK(report(record(), {"--by", "route, status"})["scopes"] == scopes);
  check_members(row_with(scopes, "label", "req [route=/b, status=500]"),
                R"({"name":"req","by":{"route":"/b","status":500},"count":10,"p999_ns":10000})");
  check_members(named(scopes, "parse"), R"({"by":{"route":null,"status":null},"count":100})");

  Sequence run;
  for (std::uint64_t i = 0; i < 5; ++i) {
    run.builder.add(run.thread, run.now, {"frame", "main", {unsigned_value("level", i / 3)}});
    run.builder.add(run.thread, run.now, {"async_begin", "job", {unsigned_value("id", i)}});
    run.builder.add(run.thread, run.now += 100,
                    {"async_end", "job", {unsigned_value("id", i), unsigned_value("level", i % 2)}});
  }
  const Json json = report(save(run), {"--by", "level"});
  check_members(json["frames"][0], R"({"name":"main","by":{"level":0},"count":3,"open":0})");
  check_members(json["frames"][1], R"({"name":"main","by":{"level":1},"count":1,"open":1})");
  check_members(json["scopes"][1], R"({"name":"job","by":{"level":1},"count":2})");
}

TEST_CASE_METHOD(Requests, "a selected row counts the time of its recursive calls once") {
  Sequence run;
  for (const char* kind : {"a", "b", "a"})
    run.builder.begin(run.thread, run.now += 100, "walk", {string_value("kind", kind)});
  for (int depth = 0; depth < 3; ++depth) run.builder.end(run.thread, run.now += 100);
  const std::string path = save(run);
  const Json scopes = report(path, {"--by", "kind"})["scopes"];
  check_members(scopes[0], R"({"by":{"kind":"a"},"count":2,"total_ns":500})");
  check_members(scopes[1], R"({"by":{"kind":"b"},"count":1,"total_ns":300})");
  CHECK(report(path, {"--where", "kind=b"})["scopes"][0]["total_ns"] == 300);
}

TEST_CASE_METHOD(Requests, "report --by folds the values beyond its limit into one row, and says so") {
  Sequence run;
  for (std::uint64_t user = 0; user < 5100; ++user) {
    run.builder.begin(run.thread, run.now, "req", {unsigned_value("user", user)});
    run.builder.end(run.thread, run.now += 10);
  }
  const Json json = report(save(run), {"--by", "user", "--top", "1"});
  check_members(json["scopes"][0], R"({"name":"req","folded":true,"count":100})");
  CHECK(contains(json["selection_notes"].dump(), "first 5,000 values"));
}

TEST_CASE_METHOD(Requests, "the gates take --where and --by") {
  const std::string path = record();
  CHECK(gate({"check", path, "-b", "req:max=1us", "--where", "status=200"}).status == 0);
  CHECK(gate({"check", path, "-b", "req:max=1s", "--where", "status=404"}).row("req")["result"] == "missing");
  const Verdict each = gate({"check", path, "-b", "req:self.max=1s,req:p99.9=1us", "--by", "route"});
  CHECK(each.json["summary"] == "3 of 4 budgets kept");
  check_members(each.json["results"][0], R"({"name":"req","by":{"route":"/b"},"value":10000})");
  CHECK(gate({"check", path, "-b", "req [route=/a]:max=1us", "--by", "route"}).status == 0);

  const std::string slower = record(90'000);
  CHECK(gate({"diff", path, slower, "--only", "req"}).status == 0);
  CHECK(gate({"diff", path, slower, "--only", "req", "--by", "route"}).json["summary"] ==
        "1 worse (req [route=/b]), 1 same");
  CHECK(gate({"diff", path, slower, "--where", "status=500"}).json["summary"] == "1 worse (req)");
}

TEST_CASE_METHOD(Requests, "a numeric argument is a measure for --sort, budgets and diff") {
  const std::string path = record();
  check_members(report(path, {"--sort", "rows"})["scopes"][0],
                R"({"name":"scan","arguments":{"rows":{"count":100,"total":5000,"mean":50,"min":50,"max":50}}})");
  CHECK(report(path, {"--sort", "status/call"})["scopes"][0]["arguments"]["status"]["mean"] == 230);
  CHECK(report(path, {"--sort", "arg:count"})["scopes"][0]["name"] == "scan");
  CHECK(tacho({"report", path, "--sort", "route"}).status == 2);
  CHECK(gate({"check", path, "-b", "scan:rows.max=50,scan:rows=5000,req:status.p50=200,scan:arg:count.max=2"}).status ==
        0);
  check_members(gate({"check", path, "-b", "req:status.max<500"}).row("req"),
                R"({"measure":"status","result":"broken"})");

  const std::string more = record(9000, 100);
  CHECK(gate({"diff", path, more}).status == 0);
  check_members(gate({"diff", path, more, "--measure", "rows"}).row("scan"),
                R"({"measure":"rows","old":50,"new":100,"result":"worse"})");
}

TEST_CASE_METHOD(Requests, "the measure busy leaves out the time in idle scopes") {
  Sequence run;
  for (int frame = 0; frame < 10; ++frame) {
    run.builder.add(run.thread, run.now, {"frame", "main"});
    run.scopes("work", 1, 4000);
    run.builder.add(run.thread, run.now, {"begin", "present", {}, "idle"});
    run.builder.end(run.thread, run.now += 12'000);
  }
  run.builder.add(run.thread, run.now, {"frame", "main"});
  const std::string path = save(run);
  check_members(report(path, {})["frames"][0], R"({"total_ns":160000,"idle_ns":120000})");
  CHECK(report(path, {"--sort", "busy"})["scopes"][0]["name"] == "work");
  check_members(gate({"check", path, "-b", "main:busy.p99=4us"}).row("main"), R"({"value":4000,"result":"ok"})");
}

TEST_CASE_METHOD(Requests, "report gives p99.9, and a wall time for the longest scope that --from accepts") {
  Sequence run;
  run.now = 86'400 * kSecond;
  const std::string path = save(run.scopes("wide", 1000, [](int i) { return i + 1; }).scopes("flat", 1000, 995));
  for (const char* key : {"p99.9", "p999", "p999_ns"})
    check_members(report(path, {"--sort", key})["scopes"][0], R"({"name":"wide","p99_ns":990,"p999_ns":999})");
  const std::string longest = named(report(path, {})["scopes"], "wide")["max_wall_time"];
  CHECK(longest == "1970-01-02T00:00:00.000499500Z");
  check_members(report(path, {"--from", longest, "--to", longest})["scopes"][0], R"({"count":1,"max_ns":1000})");
}

}  // namespace tacho::test
