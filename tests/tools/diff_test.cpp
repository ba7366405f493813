#include <cmath>
#include <filesystem>
#include <random>

#include "tests/support/traced.hpp"
#include "tests/tools/gates.hpp"

namespace tacho::test {
namespace {

struct Runs {
  std::string save(Sequence& run) { return run.save(folder / (std::to_string(saved++) + ".tacho")); }
  Verdict diff(Sequence& before, Sequence& after, Strings options = {}) {
    last = {"diff", save(before), save(after)};
    return again(std::move(options));
  }
  Verdict again(Strings options) const {
    options.insert(options.begin(), last.begin(), last.end());
    return gate(options);
  }
  std::string steady(Nanos duration) { return save(Sequence().scopes("work", 50, duration)); }

  // Around a median, and this wide on a scale of logarithms.
  Sequence::Amount scattered(double median, double width) {
    return [=, this](int) { return static_cast<Nanos>(median * std::exp(width * std::normal_distribution()(random))); };
  }

  TempDir folder;
  int saved = 0;
  Strings last;
  std::mt19937 random{1};
};

std::string recorded(const Traced& traced, const Strings& scenario, const std::string& name, Strings settings = {}) {
  settings.push_back("TACHO_TRACE=" + traced.dir / name);
  REQUIRE(traced.run(scenario, settings).status == 0);
  return traced.dir / name;
}

}  // namespace

// The runs take turns, so that a change in the machine's load meets all sides alike. A shared machine's speed drifts,
// so the slowdown and the threshold are large; bench/false_alarms measures how small ones fare.
TEST_CASE("diff: a recorded scope that does three times the work fails, and equal runs pass") {
  const Traced traced;
  for (const char* side : {"old", "equal", "slower"}) std::filesystem::create_directory(traced.dir / side);
  for (const std::string run : {"1", "2", "3", "4", "5"}) {
    for (const std::string side : {"old", "equal", "slower"})
      recorded(traced, {"gated_frames", side == "slower" ? "300" : "100"}, side + "/" + run + ".tacho");
  }
  const auto against = [&](const std::string& side) {
    return gate({"diff", traced.dir / "old", traced.dir / side, "--threshold", "50%", "--ignore", "empty"});
  };
  const Verdict equal = against("equal");
  INFO(equal.json);
  CHECK(equal.status == 0);
  const Verdict slower = against("slower");
  INFO(slower.json);
  CHECK(slower.status == 1);
  check_members(slower.row("physics"), R"({"statistic":"p50","result":"worse"})");
  CHECK(slower.row("render")["passed"] == true);
}

// Page faults stand in for cache misses, which few virtual machines can count.
TEST_CASE("report and diff rank scopes by a counter") {
  require_perf_events();
  const Traced traced;
  const Strings counted = {"TACHO_COLLECT=count:page-faults"};
  const std::string old = recorded(traced, {"gated_faults", "8"}, "old.tacho", counted);
  const std::string hostile = recorded(traced, {"gated_faults", "24"}, "hostile.tacho", counted);

  const auto first_by = [&](const std::string& key) {
    return json_of(tacho({"report", old, "--json", "--sort", key}))["scopes"][0];
  };
  CHECK(first_by("p50")["name"] == "compute");
  CHECK(first_by("page-faults")["name"] == "scatter");
  const Verdict verdict = gate({"diff", old, hostile, "--sort", "page-faults"});
  INFO(verdict.json);
  CHECK(verdict.status == 1);
  const Json& first = verdict.json["results"][0];
  check_members(first, R"({"name":"scatter","measure":"page-faults","result":"worse"})");
  CHECK(first["new"].get<int>() >= 24);
  check_members(verdict.json["results"][1], R"({"name":"compute","measure":"page-faults"})");
  CHECK(gate({"check", hostile, "--budget", "compute:page-faults.p50=0,scatter:PageFaults.p50>=24"}).status == 0);
  CHECK(gate({"diff", old, hostile, "--measure", "faults"}).json["results"][0] == first);
}

TEST_CASE_METHOD(Runs, "diff: fails just past its threshold, which a name may have of its own") {
  const std::string old = steady(100'000);
  CHECK(gate({"diff", old, steady(110'000)}).status == 0);
  last = {"diff", old, steady(110'001)};
  const Verdict worse = again({});
  CHECK(worse.status == 1);
  check_members(worse.json, R"json({"statistic":"p50","threshold":0.1,"summary":"1 worse (work)"})json");
  check_members(worse.row("work"), R"({"kind":"scope","measure":"time","old":100000,"new":110001,"new_count":50})");
  for (const char* wider : {"11%", " 10.5 % ", "11", "w*=20%"}) CHECK(again({"--threshold", wider}).status == 0);
  CHECK(again({"--threshold", "work=5%", "--threshold", "50%"}).status == 1);
  CHECK(gate({"diff", old, steady(80'000)}).row("work")["result"] == "better");
  CHECK(contains(tacho(last).out, "by the median (p50)"));
  CHECK(contains(tacho({"diff", last[1], last[2], "--markdown"}).out,
                 "| work | scope | p50 | 50 | 100 us | 110 us | +10.0% | +10% to +10% | +500 us | WORSE |"));
}

TEST_CASE_METHOD(Runs, "diff: sees a small change among more values than it keeps") {
  const auto spread = [](double factor) { return [=](int i) { return static_cast<Nanos>(factor * (1e6 + 7 * i)); }; };
  const Verdict verdict = diff(Sequence().scopes("work", 20'000, spread(1)),
                               Sequence().scopes("work", 20'000, spread(1.005)), {"--threshold", "0.45%"});
  CHECK(verdict.status == 1);
  CHECK(again({"--threshold", "0.55%"}).status == 0);
}

TEST_CASE_METHOD(Runs, "diff: outliers move the mean and the tail, but not the median") {
  const auto with_outliers = [](int i) { return i % 20 == 0 ? 100'000 : 1000; };
  CHECK(diff(Sequence().scopes("work", 1000, 1000), Sequence().scopes("work", 1000, with_outliers)).status == 0);
  for (const std::string statistic : {"mean", "p99", "max", "total"}) {
    const Verdict verdict = again({"--stat", statistic});
    CHECK(verdict.status == 1);
    CHECK(verdict.json["statistic"] == statistic);
  }
}

TEST_CASE_METHOD(Runs, "diff: chance alone rarely fails a name, and a real change nearly always does") {
  Sequence before;
  Sequence equal;
  Sequence slower;
  for (int name = 0; name < 200; ++name) {
    for (Sequence* run : {&before, &equal})
      run->scopes("wide" + std::to_string(name), 5 + name / 4, scattered(1e5, 0.7));
    before.scopes("tight" + std::to_string(name), 100, scattered(1e5, 0.1));
    slower.scopes("tight" + std::to_string(name), 100, scattered(1.2e5, 0.1));
  }
  const auto failures = [](const Verdict& verdict) {
    return std::ranges::count_if(verdict.json["results"], [](const Json& row) { return row["result"] == "worse"; });
  };
  CHECK(failures(diff(before, equal, {"--only", "wide*"})) <= 2);
  CHECK(failures(gate({"diff", last[1], save(slower), "--only", "tight*"})) == 200);
}

TEST_CASE_METHOD(Runs, "diff: names what is too close to call, and --strict fails on such a growth") {
  const Verdict verdict = diff(
      Sequence().scopes("tiny", 100, 20).scopes("once", 1, 1000).scopes("wide", 9, [](int i) { return 1000 << i; }),
      Sequence().scopes("tiny", 100, 40).scopes("once", 1, 2000).scopes("wide", 9, [](int i) { return 1500 << i; }));
  CHECK(verdict.status == 0);
  CHECK(verdict.json["summary"] == "2 too close to call (wide, once), 1 same");
  CHECK(verdict.row("wide")["change_low"] < 0);
  CHECK(again({"--strict"}).status == 1);
  CHECK(gate({"diff", last[2], last[1], "--strict"}).status == 0);
  CHECK(again({"--min-change", "10ns"}).row("tiny")["result"] == "worse");
}

TEST_CASE_METHOD(Runs, "diff: the interval is that of the manual's example") {
  const auto from = [](Nanos least) { return [=](int i) { return (least + i) * kMicrosecond; }; };
  const Json row =
      diff(Sequence().scopes("physics", 100, from(151)), Sequence().scopes("physics", 100, from(181))).row("physics");
  check_members(row, R"({"old":200000,"old_high":213000,"new":230000,"new_low":217000,"result":"worse"})");
  CHECK(row["change_low"].get<double>() == Approx((30 - std::sqrt(2 * 13 * 13)) / 200));
  CHECK(row["change_high"].get<double>() == Approx((30 + std::sqrt(2 * 13 * 13)) / 200));
}

TEST_CASE_METHOD(Runs, "diff: a scope that runs once fails on a gross change, but not on a hiccup") {
  const auto result = [&](Nanos before, Nanos after) {
    return diff(Sequence().scopes("load", 1, before), Sequence().scopes("load", 1, after)).row("load")["result"];
  };
  CHECK(result(20 * kMillisecond, 2 * kSecond) == "worse");
  CHECK(result(20 * kMillisecond, 100 * kMillisecond) == "worse");
  CHECK(result(kMicrosecond, 20 * kMillisecond) == "worse");
  CHECK(result(2 * kSecond, 20 * kMillisecond) == "better");
  CHECK(result(20 * kMillisecond, 45 * kMillisecond) == "unsure");
  CHECK(result(kMicrosecond, 4 * kMillisecond) == "unsure");
}

TEST_CASE_METHOD(Runs, "diff: a gross change fails however few the values are, and however they scatter") {
  for (const int count : {1, 2, 3, 5, 8, 30}) {
    Sequence before;
    Sequence after;
    for (int name = 0; name < 20; ++name) {
      std::vector<Nanos> times(count);
      for (Nanos& time : times) time = scattered(1e7, 2)(0);
      before.scopes(std::to_string(name), count, [&](int i) { return times[i]; });
      after.scopes(std::to_string(name), count, [&](int i) { return 10 * times[i] + 100 * kMillisecond; });
    }
    diff(before, after);
    for (const char* statistic : {"p50", "p99", "mean", "max", "total"}) {
      CAPTURE(count, statistic);
      CHECK(again({"--stat", statistic}).json["summary"].get<std::string>().starts_with("20 worse"));
    }
  }
  const auto level = [](std::int64_t value) { return std::vector{signed_value("value", value)}; };
  CHECK(diff(Sequence().values("heap", level(1000)), Sequence().values("heap", level(10'000))).status == 1);
}

TEST_CASE_METHOD(Runs, "diff: one call of many that takes seconds fails by the mean") {
  const Verdict verdict = diff(Sequence().scopes("save", 10, kMillisecond),
                               Sequence().scopes("save", 9, kMillisecond).scopes("save", 1, 2 * kSecond));
  check_members(verdict.row("save"), R"({"statistic":"mean","result":"worse"})");
}

TEST_CASE_METHOD(Runs, "diff: leads with the most time gained or lost") {
  const Verdict verdict = diff(Sequence()
                                   .scopes("tiny", 100, 130)
                                   .scopes("draw", 100, kMillisecond)
                                   .scopes("ai", 100, 100'000)
                                   .scopes("load", 1, kSecond),
                               Sequence()
                                   .scopes("tiny", 100, 400)
                                   .scopes("draw", 100, 700'000)
                                   .scopes("ai", 100, 200'000)
                                   .scopes("load", 1, kSecond));
  Strings names;
  for (const Json& row : verdict.json["results"]) names.push_back(row["name"]);
  CHECK(names == Strings{"draw", "ai", "tiny", "load"});
  check_members(verdict.row("draw"), R"({"result":"better","time_added_ns":-30000000})");
  CHECK(again({"--top", "2"}).json["results"][1]["name"] == "tiny");
}

TEST_CASE("diff: a wait for a CPU does not excuse a gross change") {
  const auto waiting = [](MadeTrace& made, Nanos wait) {
    made.known(1, 10'000'000);
    made.scope(made.builder.thread(100), 1000, 21'000 + wait, "load");
    made.preempted(100, 2000);
    made.runs(100, 2000 + wait);
    return made.path();
  };
  std::array<MadeTrace, 3> made;
  const std::string old = waiting(made[0], 1);
  CHECK(gate({"diff", old, waiting(made[1], 90'000)}).row("load")["result"] == "unsure");
  CHECK(gate({"diff", old, waiting(made[2], 2'000'000)}).row("load")["result"] == "worse");
}

TEST_CASE("diff: a wait for a CPU is no slowdown of the program's, but a sleep is") {
  const auto waiting = [](MadeTrace& made, Nanos wait, bool preempted) {
    const MadeTrace::Stream main = made.builder.thread(100);
    made.known(1, 100'000);
    for (Nanos time = 1000; time <= 20'000; time += 1000) {
      made.scope(main, time, time + 100 + wait, "work");
      preempted ? made.preempted(100, time + 50) : made.sleeps(100, time + 50);
      made.runs(100, time + 50 + wait);
    }
    return made.path();
  };
  std::array<MadeTrace, 3> made;
  const std::string old = waiting(made[0], 1, true);
  check_members(gate({"diff", old, waiting(made[1], 200, true)}).row("work"), R"({"result":"unsure","passed":true})");
  CHECK(gate({"diff", old, made[1].path(), "--measure", "Preempted"}).status == 1);
  CHECK(gate({"diff", old, waiting(made[2], 200, false)}).status == 1);
}

TEST_CASE("diff: a short scope after a sleep fails only by more than its usual values differ") {
  // A scope takes `least` microseconds and up to `width` more.
  const auto serving = [](MadeTrace& made, Nanos least, Nanos width, bool sleeps) {
    const MadeTrace::Stream worker = made.builder.thread(100);
    made.known(1, 2'000'000);
    for (Nanos round = 1; round <= 1000; ++round) {
      made.scope(worker, 1000 * round, 1000 * round + least + round % (width + 1), "reply");
      if (sleeps) made.sleeps(100, 1000 * round + 900);
      if (sleeps) made.runs(100, 1000 * round + 950);
    }
    return made.path();
  };
  const auto result = [&](Nanos least, Nanos width, Nanos growth, bool sleeps, std::size_t runs = 1) {
    std::array<MadeTrace, 2> made;
    Strings arguments = {"diff"};
    arguments.insert(arguments.end(), runs, serving(made[0], least, width, sleeps));
    arguments.insert(arguments.end(), runs, "--new=" + serving(made[1], least + growth, width, sleeps));
    return gate(arguments).row("reply")["result"];
  };
  CHECK(result(5, 19, 5, true) == "unsure");
  CHECK(result(5, 19, 5, true, 4) == "unsure");
  CHECK(result(5, 19, 5, true, 5) == "worse");
  CHECK(result(5, 19, 5, false) == "worse");
  CHECK(result(5, 19, 12, true) == "worse");
  CHECK(result(5, 0, 1, true) == "worse");
  CHECK(result(100, 399, 60, true) == "worse");
}

TEST_CASE_METHOD(Runs, "diff: without context switches, only a program with several threads is taken to sleep often") {
  const auto result = [&](bool has_sibling) {
    std::array<Sequence, 2> runs;
    for (Nanos least = 5000; Sequence & run : runs) {
      run.scopes("reply", 1000, [=](int i) { return least + 20 * i; });
      if (has_sibling) run.builder.add(run.builder.thread(101), 1000, {"instant", "ready"});
      least += 5000;
    }
    return diff(runs[0], runs[1]).row("reply")["result"];
  };
  CHECK(result(false) == "worse");
  CHECK(result(true) == "unsure");
  CHECK(again({"--strict"}).status == 1);
}

TEST_CASE_METHOD(Runs, "diff: with several runs, their scatter counts and a stray one does not") {
  CHECK(gate({"diff", steady(1000), steady(1010), steady(3000), steady(1200)}).status == 1);
  CHECK(gate({"diff", steady(1000), steady(1300), steady(1600), steady(1500)}).row("work")["result"] == "unsure");
  const Verdict stray =
      gate({"diff", steady(1000), "--new", steady(1000), "--new", steady(5000), "--new", steady(1020)});
  CHECK(stray.status == 0);
  check_members(stray.row("work"), R"({"new":1020,"old_count":50,"new_count":150})");

  const auto sides = [&](const std::vector<Nanos>& before, const std::vector<Nanos>& after) {
    Strings arguments = {"diff"};
    for (const Nanos duration : before) arguments.push_back(steady(duration));
    for (const Nanos duration : after) arguments.push_back("--new=" + steady(duration));
    return gate(arguments).row("work")["result"];
  };
  CHECK(sides({970, 1000, 1030}, {1160, 1200, 1240}) == "worse");
  CHECK(sides({920, 1000, 1080}, {1070, 1200, 1300}) == "unsure");
  // The machine slowed down in the third turn.
  CHECK(sides({1000, 1000, 1000, 1150, 1150}, {1000, 1000, 1150, 1150, 1150}) == "unsure");
  CHECK(sides({1000, 1000, 1000, 1150, 1150}, {1200, 1200, 1200, 1380, 1380}) == "worse");
  // The same scatter, seen more often, leaves less doubt.
  CHECK(sides({900, 1000, 1100}, {1100, 1250, 1350}) == "unsure");
  std::vector<Nanos> before;
  std::vector<Nanos> after;
  for (int round = 0; round < 4; ++round) {
    before.insert(before.end(), {900, 1000, 1100});
    after.insert(after.end(), {1100, 1250, 1350});
  }
  CHECK(sides(before, after) == "worse");
  // But many old runs make one new run no surer.
  CHECK(sides(before, {1250}) == "unsure");
  CHECK(sides(before, {1350}) == "worse");
}

TEST_CASE_METHOD(Runs, "diff: what has vanished, hangs or lost its counter fails") {
  const auto one = [](int) { return 1; };
  const Verdict verdict = diff(Sequence()
                                   .scopes("gone", 1, 100)
                                   .scopes("hangs", 9, 100)
                                   .counted("work", 9, "cycles", one)
                                   .scopes("tacho:assist", 9, 100),
                               Sequence().scopes("work", 9, 1000).scopes("fresh", 9, 100).unfinished("hangs"));
  CHECK(verdict.status == 1);
  CHECK(verdict.json["summary"] == "1 missing (gone), 2 unmeasured (hangs, work), 1 added, 1 same");
  check_members(verdict.row("gone"), R"({"result":"missing","old":100,"new":null,"change":null})");
  check_members(verdict.row("work"), R"({"result":"unmeasured","measure":"cycles"})");
  CHECK(again({"--allow-missing"}).status == 0);
  CHECK(again({"--ignore", "gone", "--ignore", "h*", "--measure", "time"}).status == 0);
  CHECK(diff(Sequence().scopes("a", 9, 100), Sequence().scopes("b", 9, 100), {"--allow-missing"}).status == 1);
}

TEST_CASE_METHOD(Runs, "diff: lost events or damage on either side fail") {
  const std::string whole = steady(1000);
  const std::string lossy = save(Sequence().scopes("work", 50, 1000).loses(3));
  write_file(folder / "damaged", read_file(whole).substr(0, read_file(whole).size() - 1));
  for (const auto& [other, status] : {std::pair(lossy, 1), std::pair(folder / "damaged", 3)}) {
    for (const Verdict& verdict : {gate({"diff", whole, other}), gate({"diff", other, whole})}) {
      CHECK(verdict.status == status);
      CHECK(contains(verdict.json["problems"].dump(), other));
    }
  }
  CHECK(gate({"diff", whole, lossy, "--allow-lost"}).status == 0);
}

TEST_CASE_METHOD(Runs, "diff: compares frames after a warm-up, counters' values, and rare events by their mean") {
  const auto level = [](std::int64_t value) { return std::vector(20, signed_value("value", value)); };
  const auto fill = [&](Sequence& run, Nanos slow_start, int fps, int queue, int faults) -> Sequence& {
    return run.frames("main", 60, [=](int i) { return i < 50 ? slow_start : kMillisecond; })
        .values("fps", level(fps))
        .values("queue", level(queue))
        .counted("load", 400, "page-faults", [=](int i) { return i % 4 == 0 ? faults : 0; });
  };
  Sequence before;
  Sequence after;
  const Verdict verdict = diff(fill(before, kMillisecond, 60, 0, 10), fill(after, 2 * kMillisecond, 30, 1, 20));
  check_members(verdict.row("main"), R"({"kind":"frame","result":"worse","change":1.0})");
  check_members(verdict.row("load"),
                R"({"measure":"page-faults","statistic":"mean","old":2.5,"new":5,"result":"worse"})");
  check_members(verdict.row("queue"), R"({"change":"Infinity","result":"same"})");
  CHECK(verdict.row("fps")["result"] == "better");
  CHECK(again({"--higher-is-better", "fps"}).row("fps")["result"] == "worse");
  CHECK(again({"--warmup", "50frames"}).row("main")["result"] == "same");
}

TEST_CASE_METHOD(Runs, "diff: names what is wrong with its options") {
  const std::string run = steady(1000);
  for (const auto& [option, value] : std::vector<std::pair<std::string, std::string>>{{"--threshold", "0.1"},
                                                                                      {"--threshold", "-5%"},
                                                                                      {"--threshold", "nan%"},
                                                                                      {"--threshold", "typo=5%"},
                                                                                      {"--stat", "p101"},
                                                                                      {"--only", "typo"},
                                                                                      {"--higher-is-better", "typo"},
                                                                                      {"--measure", "cycles"},
                                                                                      {"--sort", "cycles"},
                                                                                      {"--min-change", "5"}}) {
    const Result result = tacho({"diff", run, run, option + "=" + value});
    INFO(value << ": " << result.err);
    CHECK(result.status == 2);
    CHECK(contains(result.err, option));
  }
  CHECK(tacho({"diff", run}).status == 2);
  CHECK(tacho({"diff", run, folder / "absent"}).status == 2);
  CHECK(tacho({"diff", run, run, "-o", run}).status == 2);
}

}  // namespace tacho::test
