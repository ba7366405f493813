#include <algorithm>
#include <cmath>
#include <random>

#include "tests/support/traced.hpp"
#include "tests/tools/gates.hpp"

namespace tacho::test {
namespace {

struct Budgets {
  Verdict check(const std::string& budget, Strings options = {}) const {
    options.insert(options.begin(), {"check", "--budget", budget, path});
    return gate(options);
  }
  void check_refused(const Strings& options, const std::string& cause) const {
    Strings arguments = {"check", path};
    arguments.insert(arguments.end(), options.begin(), options.end());
    const Result result = tacho(arguments);
    INFO(options.back() << ": " << result.err);
    CHECK(result.status == 2);
    CHECK(contains(result.err, cause));
  }

  TempDir folder;
  std::string path = folder / "run.tacho";
};

Nanos rising_ms(int i) { return (i + 1) * kMillisecond; }

}  // namespace

TEST_CASE_METHOD(Budgets, "check: each statistic is kept at its limit, and broken just past it") {
  Sequence().frames("main", 100, rising_ms).save(path);
  for (const auto& [statistic, value] : std::vector<std::pair<std::string, Nanos>>{{"p99", 99'000'000},
                                                                                   {"P50", 50'000'000},
                                                                                   {"median", 50'000'000},
                                                                                   {"p99.9", 100'000'000},
                                                                                   {"p7", 7'000'000},
                                                                                   {"min", 1'000'000},
                                                                                   {"max_ns", 100'000'000},
                                                                                   {"mean", 50'500'000},
                                                                                   {"total", 5'050'000'000}}) {
    INFO(statistic);
    const Verdict kept = check("main:" + statistic + "=" + std::to_string(value) + "ns");
    CHECK(kept.status == 0);
    CHECK(kept.row("main")["value"] == value);
    CHECK(check("main:" + statistic + "<=" + std::to_string(value - 1) + "ns").status == 1);
  }
  CHECK(check(" main : p99 = 0.099 S , count >= 100 ; min>999us").json["summary"] == "3 of 3 budgets kept");
  CHECK(check("main:p99<99ms,count>100,min>=2ms").json["summary"] == "0 of 3 budgets kept");
}

TEST_CASE_METHOD(Budgets, "check: a verdict is exact also where the values are too many to keep") {
  std::mt19937 random(1);
  std::vector<Nanos> durations(30'000);
  for (Nanos& duration : durations) duration = static_cast<Nanos>(1e6 * std::exp(std::normal_distribution()(random)));
  Sequence().scopes("work", 30'000, [&](int i) { return durations[i]; }).save(path);
  std::ranges::sort(durations);
  for (const int percent : {50, 90, 99}) {
    const Nanos exact = durations[300 * percent - 1];
    const auto at = [&](Nanos limit) {
      return check("work:p" + std::to_string(percent) + "=" + std::to_string(limit) + "ns");
    };
    CHECK(at(exact).status == 0);
    CHECK(at(exact - 1).status == 1);
    CHECK(at(exact).row("work")["value"] == exact);
    const std::string statistic = "work:p" + std::to_string(percent);
    CHECK(check(statistic + "<" + std::to_string(exact) + "ns").status == 1);
    CHECK(check(statistic + "<" + std::to_string(exact + 1) + "ns").status == 0);
    CHECK(check(statistic + ">=" + std::to_string(exact) + "ns").status == 0);
    CHECK(check(statistic + ">" + std::to_string(exact) + "ns").status == 1);
    CHECK(check("work:self.p" + std::to_string(percent) + "=" + std::to_string(exact) + "ns").status == 0);

    const Nanos reported =
        json_of(tacho({"report", path, "--json"}))["scopes"][0]["p" + std::to_string(percent) + "_ns"];
    CHECK(reported > exact);
    CHECK(at(1).row("work")["value"] == reported);
    check_members(at(reported).row("work"), R"({"result":"ok","value":)" + std::to_string(reported) + "}");
  }
}

TEST_CASE_METHOD(Budgets, "check: counters take their own units, and scopes their counters") {
  Sequence()
      .values("heap", {unsigned_value("value", 1 << 20), unsigned_value("value", 3 << 20)}, "bytes")
      .values("fps", {real_value("value", 60), real_value("value", NAN), real_value("value", 29.5)})
      .values("delay", {signed_value("value", -5), signed_value("value", 1500)}, "ms")
      .counted("load", 10, "page-faults", [](int i) { return i; })
      .counted("a:b", 2, "cycles:u", [](int) { return 7; })
      .counted("spin", 2, "cpu-time", [](int) { return 900; })
      .save(path);
  for (const char* kept :
       {"heap:max=3MiB", "heap:min=1048576", "heap:last=3145728 bytes", "fps:min>=29.5", "delay:max=1.5s",
        "delay:min>=-5", "load:page-faults=45", "load:page-faults.max=9", "load:page-faults:p50=4",
        "a:b:cycles:u.mean=7", "spin:cpu-time.max=0.9us", "load:self.max=1us"}) {
    INFO(kept);
    CHECK(check(kept).status == 0);
  }
  for (const char* broken :
       {"heap:max=2.9MB", "fps:min>=30", "delay:max=1499", "load:page-faults=44", "a:b:cycles:u=13"}) {
    INFO(broken);
    CHECK(check(broken).json["results"][0]["result"] == "broken");
  }
  CHECK(check("fps:max=60").row("fps")["remarks"] == Json{"Only 2 of 3 were measured."});
  check_refused({"--budget", "heap:max=3ms"}, "a number of bytes");
  check_refused({"--budget", "fps:max=1k"}, "plain number");
}

TEST_CASE_METHOD(Budgets, "check: what is missing, unmeasured or hung fails") {
  Sequence()
      .scopes("physics", 10, 100)
      .scopes("save", 1, 100)
      .unfinished("save")
      .unfinished("stuck")
      .scopes("wait", 1, kSecond)
      .save(path);
  for (const auto& [budget, result, remark] :
       std::vector<std::array<std::string, 3>>{{"phys:p99=1s", "missing", "The trace has physics"},
                                               {"render*:count=0", "missing", "No frame series"},
                                               {"stuck:max=1h", "unmeasured", "never finished"},
                                               {"physics:running.p50=1s", "unmeasured", "not known"},
                                               {"physics:cache-misses.max=5", "unmeasured", "count:cache-misses"},
                                               {"physics:median9=1ms", "unmeasured", "any percentile"},
                                               {"save:max=1ms", "broken", "1 scope did not finish"}}) {
    const Verdict verdict = check("physics:max=1s," + budget);
    INFO(verdict.json);
    CHECK(verdict.status == 1);
    CHECK(verdict.json["results"][0]["result"] == result);
    CHECK(verdict.json["results"][0]["value"].is_null() == (result != "broken"));
    CHECK(contains(verdict.json["results"][0]["remarks"].dump(), remark));
  }
}

TEST_CASE_METHOD(Budgets, "check: a mistyped percentile is bad usage") {
  Sequence().scopes("physics", 10, 100).save(path);
  for (const char* budget : {"physics:p999=1s", "physics:p99==1s"})
    CHECK(tacho({"check", path, "--budget", budget}).status == 2);
  CHECK(check("physics:Self.p99=1s").status == 0);
}

TEST_CASE_METHOD(Budgets, "check: lost events and damage fail, also after a cut") {
  Sequence().scopes("work", 10, 100).loses(7).save(path);
  const Verdict lost = check("work:max=1s");
  CHECK(lost.status == 1);
  CHECK(lost.json["lost"] == 7);
  CHECK(contains(tacho({"check", path, "-b", "work:max=1s", "--allow-lost"}).out, "lost 7 events"));
  CHECK(check("work:max=1s", {"--allow-lost"}).status == 0);

  const std::string whole = read_file(Sequence().scopes("work", 10, 100).save(path));
  write_file(path, whole.substr(0, whole.size() - 5));
  const Verdict damaged = check("work:max=1s", {"--allow-lost"});
  CHECK(damaged.status == 3);
  CHECK(damaged.row("work")["count"] == 10);
  REQUIRE(tacho({"cut", path, "-o", folder / "cut.tacho"}).status == 3);
  CHECK(gate({"check", folder / "cut.tacho", "-b", "work:max=1s"}).status == 1);
}

TEST_CASE("check and diff fail on a trace of which a ring or a size cap has kept only a part") {
  const Strings settings = GENERATE(Strings{"TACHO_MODE=ring", "TACHO_BUFFER=1M"}, Strings{"TACHO_MAX_SIZE=1M"});
  const Traced traced;
  REQUIRE(traced.run({"wraps", "300000"}, settings).status == 0);
  for (const std::string& name : traced.dir.names(".tacho")) {
    const std::string path = traced.dir / name;
    for (Strings command : {Strings{"check", path, "-b", "noise:max=1h"}, Strings{"diff", path, path}}) {
      const Verdict verdict = gate(command);
      INFO(verdict.json);
      CHECK(verdict.status == 1);
      CHECK(contains(verdict.json["problems"].dump(), "the worst values may be missing"));
      command.emplace_back("--allow-lost");
      CHECK(gate(command).json["problems"].empty());
    }
  }
}

TEST_CASE("check passes a ring that has not wrapped, but not while it is still recording") {
  const Traced traced;
  const auto child = traced.start({"echoes", "1"}, {"TACHO_MODE=ring"});
  child->await_output("line 0");
  CHECK(contains(gate({"check", traced.path(), "-b", "*:count=9"}).json["problems"].dump(), "still running"));
  child->wait();
  CHECK(gate({"check", traced.path(), "-b", "*:count=9"}).json["problems"].empty());
}

TEST_CASE_METHOD(Budgets, "check: a budget in a list takes the name before it, and the measure unless it has one") {
  Sequence().frames("main", 100, rising_ms).counted("a:b", 2, "cycles:u", [](int) { return 7; }).save(path);
  const Verdict verdict = check("main:unpreempted.p50=1s,unpreempted.p90=1s,max=1s,time.min=1s");
  CHECK(verdict.json["summary"] == "4 of 4 budgets kept");
  check_members(verdict.json["results"][1], R"({"name":"main","measure":"unpreempted","value":90000000})");
  check_members(verdict.json["results"][2], R"({"budget":"main:unpreempted.max=1s","measure":"unpreempted"})");
  check_members(verdict.json["results"][3], R"({"measure":"time","statistic":"min"})");
  CHECK(check("main:unpreempted.p50=1s,unpreempted.p90=89ms").status == 1);
  CHECK(check("a:b:cycles:u.mean=7,max=7").status == 0);
}

TEST_CASE_METHOD(Budgets, "check: integers are exact to 64 bits") {
  constexpr std::uint64_t kOdd = (std::uint64_t{1} << 53) + 1;
  const auto value = [](std::uint64_t bits) { return unsigned_value("value", bits); };
  Sequence()
      .values("odd", {value(kOdd - 1), value(kOdd), value(kOdd + 2)})
      .values("top", {value(UINT64_MAX), value(UINT64_MAX), value(UINT64_MAX)})
      .values("bottom", {signed_value("value", INT64_MIN + 1)})
      .save(path);
  for (const auto& [budget, exact] : std::vector<std::pair<std::string, std::uint64_t>>{{"odd:p50=", kOdd},
                                                                                        {"odd:max=", kOdd + 2},
                                                                                        {"odd:last=", kOdd + 2},
                                                                                        {"odd:total=", 3 * kOdd + 1},
                                                                                        {"top:max=", UINT64_MAX},
                                                                                        {"top:mean=", UINT64_MAX}}) {
    CAPTURE(budget);
    const Verdict kept = check(budget + std::to_string(exact));
    CHECK(kept.status == 0);
    CHECK(kept.json["results"][0]["value"].dump() == std::to_string(exact));
    CHECK(check(budget + std::to_string(exact - 1)).status == 1);
  }
  CHECK(check("bottom:min>=-9223372036854775807").status == 0);
  CHECK(check("bottom:min>=-9223372036854775806").status == 1);
}

TEST_CASE_METHOD(Budgets, "check: leaves out a warm-up by time, frames or count") {
  Sequence().frames("main", 20, [](int i) { return i < 3 ? kSecond : kMillisecond; }).save(path);
  for (const char* enough : {"3s", "3 Frames", "3"}) {
    const Verdict verdict = check("main:max=1ms", {"--warmup", enough});
    CHECK(verdict.status == 0);
    CHECK(verdict.row("main")["count"] == 17);
  }
  for (const char* short_of_it : {"1.9s", "2frames", "2", "0", "25"})
    CHECK(check("main:max=1ms", {"--warmup", short_of_it}).status == 1);
  check_refused({"-b", "main:max=1ms", "--warmup", "4s"}, "lasts only 3.02 s");
  check_refused({"-b", "main:max=1ms", "--warmup", "30frames"}, "fewer than 30 frames");
  check_refused({"-b", "main:max=1ms", "--warmup", "1.5"}, "100frames");
}

TEST_CASE_METHOD(Budgets, "check: a frame series goes before a scope of its name, and patterns check each name") {
  Sequence run;
  run.builder.begin(run.thread, run.now, "main");
  run.frames("main", 10, [](int) { return kMillisecond; }).scopes("net.read", 1, 10).scopes("net.write", 1, 30);
  run.builder.end(run.thread, run.now);
  run.save(path);
  const Json frame = check("main:max=1ms").row("main");
  check_members(frame, R"({"kind":"frame","result":"ok"})");
  CHECK(contains(frame["remarks"].dump(), "scope:main"));
  check_members(check("scope:main:max=1ms").row("main"), R"({"kind":"scope","result":"broken"})");
  const Verdict each = check("net.*:max=20ns");
  CHECK(each.json["summary"] == "1 of 2 budgets kept");
  CHECK(each.json["results"][0]["name"] == "net.write");
}

TEST_CASE_METHOD(Budgets, "check: any name can have a budget, and stays text in each output") {
  const Strings names = {"ns::Map<int, int>::operator=",
                         "Array<3, 4>::get",
                         "Heap::max<3, 4>",
                         "load<Audio>",
                         "Less::operator()",
                         "a|b\\|c",
                         "#1; x=2 y",
                         "`*[x](http://e.example)*` @all <img>",
                         " padded ",
                         "\x1b[2J\nline",
                         "GET /a:b,c",
                         "frame:x",
                         "a*"};
  Sequence run;
  std::string list;
  for (const std::string& name : names) {
    run.scopes(name, 1, 100);
    list += (name == " padded " ? "' padded '" : name) + ":max=1us,";
  }
  run.scopes("ab", 1, kSecond).save(path);
  const Verdict verdict = check(list);
  CHECK(verdict.status == 0);
  REQUIRE(verdict.json["results"].size() == names.size());
  for (std::size_t i = 0; i < names.size(); ++i) CHECK(verdict.json["results"][i]["name"] == names[i]);

  CHECK(!contains(tacho({"check", path, "-b", list}).out, "\x1b"));
  const std::string page = tacho({"check", path, "-b", list, "--markdown"}).out;
  INFO(page);
  CHECK(page.starts_with("### tacho check passed: 13 of 13 budgets kept\n"));
  CHECK(contains(
      page, "\n| ns::Map&lt;int, int&gt;::operator= | scope | max | 1 | 100 ns | &lt;= 1.00 us | 900 ns | ok |\n"));
  CHECK(contains(page, R"(| a\|b&#92;\|c |)"));
  CHECK(contains(page, R"(| <code>\`\*\[x\]\(http\:\/\/e\.example\)\*\`</code> <code>\@all</code> &lt;img&gt; |)"));
  CHECK(contains(page, R"(| &#92;x1b\[2J&#92;nline |)"));
}

TEST_CASE_METHOD(Budgets, "check: a file of budgets may be UTF-16, in either order") {
  Sequence().scopes("caf\xc3\xa9 \xf0\x9f\x8e\xae", 1, 100).save(path);
  for (const int first_shift : {0, 8}) {
    const auto save = [&](std::u16string_view text) {
      std::string bytes;
      for (const char16_t unit : text) {
        bytes += {static_cast<char>(unit >> first_shift), static_cast<char>(unit >> (8 - first_shift))};
      }
      write_file(folder / "budgets", bytes);
      return folder / "budgets";
    };
    const std::string good = save(u"\ufeffcaf\u00e9 \U0001f3ae:max=1\u00b5s\r\n# \u010a\r\n*:min>1us\r\n");
    CHECK(gate({"check", path, "--budgets", good}).json["summary"] == "1 of 2 budgets kept");
    check_refused({"--budgets", save(u"\ufeff# \u010a\r\nslow\r\n")}, "budgets:2: 'slow' is not a budget");
  }
}

TEST_CASE_METHOD(Budgets, "check: reads files of budgets, and names what is no budget") {
  Sequence().scopes("a", 1, 100).scopes("b", 1, 100).save(path);
  write_file(folder / "good", "\xef\xbb\xbf# Limits\r\n\r\n  a:max=1us  # was 2us, a:max=1ns\r\nb:p50=1us, p99=1us");
  CHECK(check("b:count=1", {"--budgets", folder / "good"}).json["summary"] == "4 of 4 budgets kept");
  write_file(folder / "good", "# Limits\ra:max=1us\rb:max=1us\r");
  CHECK(check("b:count=1", {"--budgets", folder / "good"}).json["summary"] == "3 of 3 budgets kept");
  write_file(folder / "bad", "a:max=1us\nb max 1us\n");
  write_file(folder / "empty", "# none\n");
  check_refused({"--budgets", folder / "bad"}, "bad:2: 'b max 1us' is not a budget");
  check_refused({"--budgets", folder / "empty"}, "no budget");
  check_refused({"--budgets", folder / "absent"}, "absent");
  check_refused({"--budgets", path}, "is not a");
  check_refused({"--budget", "a:p99=16.6"}, "a time such as");
  for (const char* wrong : {"a", "a=1ms", "a:p99", "a:p99=", "a:p99=16,6ms", "p99=1ms"})
    check_refused({"--budget", wrong}, "not a budget");
}

}  // namespace tacho::test
