// What diff and check count as one row, and how they add it up.
#include "tests/tools/gates.hpp"

namespace tacho::test {
namespace {

struct Gates {
  std::string save(Sequence& run) { return run.save(folder / (std::to_string(saved++) + ".tacho")); }

  std::string reads(Nanos from_net, Nanos from_disk) {
    Sequence run;
    for (const auto& [category, duration] : {std::pair("net", from_net), std::pair("disk", from_disk)}) {
      for (int i = 0; i < 10; ++i) {
        run.builder.add(run.thread, run.now, {"begin", "read", {}, category});
        run.builder.end(run.thread, run.now += duration);
      }
    }
    return save(run);
  }

  // Ten calls of "walk", one inside the other, around one "leaf".
  std::string walk(Nanos leaf) {
    Sequence run;
    for (int depth = 0; depth < 10; ++depth) run.builder.begin(run.thread, run.now, "walk");
    run.scopes("leaf", 1, leaf);
    for (int depth = 0; depth < 10; ++depth) run.builder.end(run.thread, run.now);
    return save(run);
  }

  std::string methods(Nanos audio) {
    return save(Sequence()
                    .scopes("Physics::update", 1000, 20'000)
                    .scopes("Audio::update", 100, audio)
                    .scopes("load<Audio>", 1, 100)
                    .scopes("Level::draw", 1, kSecond)
                    .scopes("draw", 1, 100));
  }

  TempDir folder;
  int saved = 0;
};

}  // namespace

TEST_CASE_METHOD(Gates, "check: a name in two categories is two rows, which a budget may name apart") {
  const std::string path = reads(kMillisecond, 10 * kMillisecond);
  const Verdict both = gate({"check", path, "-b", "read:p50=5ms"});
  CHECK(both.json["summary"] == "1 of 2 budgets kept");
  check_members(both.json["results"][0], R"({"name":"read","category":"disk","label":"disk/read","value":10000000})");
  CHECK(gate({"check", path, "-b", "net/read:max=1ms,net/*:count=10"}).json["summary"] == "2 of 2 budgets kept");
  CHECK(gate({"check", path, "-b", "net*:max=1s"}).json["results"][0]["result"] == "missing");
}

TEST_CASE_METHOD(Gates, "diff: a name in two categories is two rows") {
  const std::string old = reads(kMillisecond, 10 * kMillisecond);
  const std::string slower = reads(kMillisecond, 20 * kMillisecond);
  CHECK(gate({"diff", old, slower}).json["summary"] == "1 worse (disk/read), 1 same");
  CHECK(gate({"diff", old, slower, "--ignore", "disk/read"}).status == 0);
}

TEST_CASE_METHOD(Gates, "check and diff count the time inside a recursive scope once") {
  const std::string old = walk(20 * kMillisecond);
  for (const char* budget : {"walk:total=20ms", "walk:unpreempted.total=20ms", "walk:mean=20ms"})
    check_members(gate({"check", old, "-b", budget}).row("walk"), R"({"value":20000000,"count":10,"result":"ok"})");
  // Ten calls around one leaf are one measurement, not ten that agree.
  CHECK(gate({"diff", old, walk(25 * kMillisecond)}).row("walk")["result"] == "unsure");
  const std::string slower = walk(200 * kMillisecond);
  for (const char* statistic : {"p50", "total"}) {
    check_members(gate({"diff", old, slower, "--stat", statistic}).row("walk"),
                  R"({"old":20000000,"new":200000000,"time_added_ns":180000000,"result":"worse"})");
  }
}

TEST_CASE_METHOD(Gates, "check and diff weight a counter's mean by time, as report does") {
  // 100 for a second, and then nine values of 0 that stand for a second in all.
  Sequence run;
  run.builder.add(run.thread, kSecond, {"counter", "queue", {signed_value("value", 100)}});
  for (Nanos step = 0; step < 9; ++step)
    run.builder.add(run.thread, 2 * kSecond + step, {"counter", "queue", {signed_value("value", 0)}});
  run.builder.add(run.thread, 3 * kSecond, {"instant", "done"});
  const std::string path = save(run);
  const double reported = named(json_of(tacho({"report", path, "--json"}))["counters"], "queue")["mean"];
  CHECK(reported == Approx(50));
  const Verdict verdict = gate({"check", path, "-b", "queue:mean=20"});
  CHECK(verdict.status == 1);
  CHECK(verdict.row("queue")["value"] == reported);
  CHECK(gate({"diff", path, path, "--stat", "mean"}).row("queue")["new"] == reported);
}

TEST_CASE_METHOD(Gates, "a method's name without its class is missing, with a hint") {
  const std::string path = methods(100'000);
  const Verdict verdict = gate({"check", path, "-b", "update:p99=1s,load:max=1s,draw:max=1ms"});
  CHECK(verdict.status == 1);
  CHECK(verdict.row("update")["result"] == "missing");
  CHECK(contains(verdict.row("update")["remarks"].dump(), "The trace has Audio::update, Physics::update."));
  CHECK(contains(verdict.row("load")["remarks"].dump(), "The trace has load<Audio>."));
  CHECK(contains(verdict.row("draw")["remarks"].dump(), "The trace has Level::draw."));
  CHECK(gate({"check", path, "-b", "*::update:p99=1s"}).json["summary"] == "2 of 2 budgets kept");
  CHECK(contains(tacho({"diff", path, path, "--only", "update"}).err, "Physics::update"));
  CHECK(gate({"diff", path, methods(kMillisecond)}).json["summary"] == "1 worse (Audio::update), 4 same");
}

}  // namespace tacho::test
