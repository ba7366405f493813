// What users expect of any command: pipes, hints, help, -o, and ranges that mean what the output says.
#include <regex>

#include "tests/support/traced.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

struct Frames : MadeTrace {
  // The slow frame begins just before a whole millisecond, so a time that is rounded to the nearest comes after it.
  Frames() {
    builder.about({"start", "1000", "1000"});
    const Stream main = builder.thread(1);
    Nanos time = 1000 + 999'900;
    for (int frame = 0; frame <= 40; ++frame) {
      builder.add(main, time, {"frame", "main"});
      time += frame == 20 ? 50 * kMillisecond : 10 * kMillisecond;
    }
  }

  // $0 is the command and $1 the trace. Temporary files go to `temporary`.
  Result shell(const std::string& script) {
    return run({"bash", "-c", script, TACHO_COMMAND, path()}, {"TMPDIR=" + temporary / ""}, folder / "");
  }

  TempDir temporary;
};

}  // namespace

TEST_CASE_METHOD(Frames, "every reading command takes a trace from a pipe, and leaves no file behind") {
  for (const std::string command :
       {"report FILE --json", "report FILE --thread 1 --json", "explain FILE", "dump FILE",
        "export FILE -f csv --from 0.1s -o -", "cut FILE --from 0.1s -o - | \"$0\" dump -",
        "merge FILE -o - | \"$0\" dump -", "check FILE -b main:max=1s --warmup 3frames | tail -n +2",
        "diff \"$1\" FILE | tail -n +2", "info FILE | grep Events"}) {
    const auto with = [&](const std::string& file) {
      return "\"$0\" " + std::string(command).replace(command.find("FILE"), 4, file);
    };
    CAPTURE(command);
    const Result expected = shell(with("\"$1\""));
    REQUIRE(!expected.out.empty());
    for (const std::string& script :
         {"cat \"$1\" | " + with("-"), "exec <\"$1\"; " + with("-"), with("<(cat \"$1\")")}) {
      const Result result = shell("set -o pipefail; " + script);
      INFO(script << ": " << result.err);
      CHECK(result.status == 0);
      CHECK(result.out == expected.out);
    }
  }
  CHECK(temporary.names().empty());
}

TEST_CASE_METHOD(Frames, "a pipe that holds no trace is refused, also if it never ends") {
  check_refused(shell("yes | \"$0\" info -"), "not a Tacho trace");
  check_refused(shell("true | \"$0\" info -"), "empty");
}

TEST_CASE_METHOD(Frames, "check reads budgets from standard input") {
  CHECK(shell("echo main:max=1s | \"$0\" check \"$1\" --budgets -").status == 0);
  CHECK(shell("echo main:max=1ms | \"$0\" check \"$1\" --budgets -").status == 1);
}

TEST_CASE_METHOD(Frames, "a compressed trace gets a hint that works") {
  check_refused(shell("gzip -c \"$1\" > t.gz; \"$0\" report t.gz"), "gzip -dc FILE | tacho");
  check_refused(shell("\"$0\" cut - -o cut.tacho < t.gz"), "compressed with gzip");
  CHECK(shell("gzip -dc t.gz | \"$0\" report -").status == 0);
  // What a compressor cannot shrink it stores as it is, and that must not pass for a damaged trace.
  write_file(folder / "t.zst", "\x28\xb5\x2f\xfd" + read_file(path()));
  check_refused(test::tacho({"info", folder / "t.zst"}), "zstd -dc");
}

TEST_CASE("a mistyped command gets a hint") {
  check_refused(tacho({"reprot", "game.tacho"}), "did you mean `tacho report`?");
  check_refused(tacho({"EXPL"}), "did you mean `tacho explain`?");
  check_refused(tacho({"help", "dif"}), "did you mean `tacho diff`?");
  check_refused(tacho({"game.tacho"}), "tacho report game.tacho");
  const Result far = tacho({"frobnicate"});
  check_refused(far, "'frobnicate' is not a command");
  CHECK(!contains(far.err, "did you mean"));
}

TEST_CASE("tacho help prints what --help does") {
  for (const auto& [asked, same] : std::vector<std::pair<Strings, Strings>>{
           {{"help"}, {"--help"}}, {{"help", "help"}, {"--help"}}, {{"help", "record"}, {"record", "--help"}}}) {
    const Result result = tacho(asked);
    CHECK(result.status == 0);
    CHECK(contains(result.out, "Usage"));
    CHECK(result.out == tacho(same).out);
  }
}

TEST_CASE_METHOD(Frames, "the option -o writes what would have been printed, and never over the trace") {
  for (const std::string command : {"report", "explain", "info"}) {
    CAPTURE(command);
    const Result result = tacho(command, {"--json", "-o", folder / "out"});
    CHECK(result.status == 0);
    CHECK(result.out.empty());
    CHECK(read_file(folder / "out") == tacho(command, {"--json"}).out);
    check_refused(tacho(command, {"-o", path()}), "will not be overwritten");
  }
  CHECK(test::tacho({"list", "-o", folder / "out"}).status == 0);
  CHECK(read_file(folder / "out") == test::tacho({"list"}).out);
  check_refused(tacho("report", {"--html", folder / "page", "-o", folder / "out"}), "--html");
}

TEST_CASE_METHOD(Frames, "a range outside the trace is an error in every command") {
  for (const Strings& command : std::vector<Strings>{{"report"},
                                                     {"explain"},
                                                     {"cut", "-o", folder / "cut"},
                                                     {"export", "-f", "csv", "-o", "-"},
                                                     {"view", "--no-open"}}) {
    CAPTURE(command.front());
    const auto with = [&](const std::string& range) {
      Strings options(command.begin() + 1, command.end());
      options.push_back(range);
      return tacho(command.front(), options);
    };
    check_refused(with("--from=5s"), "past the end of the trace, which lasts");
    check_refused(with("--to=-5s"), "before the start of the trace");
  }
  CHECK(tacho("report", {"--from=-5s", "--to=5s"}).status == 0);
}

TEST_CASE("a range that a ring has overwritten is an error") {
  Traced traced;
  traced.record({"wraps", "300000"}, {"TACHO_MODE=ring", "TACHO_BUFFER=1M"}, false);
  check_refused(tacho({"report", traced.path(), "--to", "1us"}), "have been overwritten");
}

TEST_CASE_METHOD(Frames, "the time that explain prints includes its frame, as --from and as --to") {
  const std::string text = tacho("explain", {"--top", "1"}).out;
  std::smatch found;
  REQUIRE(std::regex_search(text, found, std::regex(R"( at ([0-9.]+ s) \S+ took 50.0 ms)")));
  CHECK(found[1] == "0.200999 s");
  const Json frames = report({"--from", found[1], "--to", found[1]})["frames"];
  check_members(named(frames, "main"), R"({"count":1,"max_ns":50000000})");
  // A round time is still where the range ends.
  CHECK(named(report({"--to", "0.2s"})["frames"], "main")["count"] == 20);
}

TEST_CASE_METHOD(MadeTrace, "a time before the end that info prints includes its event, as --from") {
  const Stream main = builder.thread(1);
  builder.add(main, kSecond, {"instant", "early"});
  builder.add(main, kSecond + 12'340'000, {"instant", "last"});
  write_file(folder / "killed", builder.finish("killed"));
  const std::string text = test::tacho({"info", folder / "killed"}).out;
  INFO(text);
  CHECK(contains(text, "-12.4 ms  instant  early"));
}

TEST_CASE("record makes the folder that its output names") {
  const Traced traced;
  const Result result =
      tacho({"record", "-o", traced.dir / "new/traces/", "--", TACHO_SCENARIOS, "triggers", "0"}, traced.environment());
  INFO(result.err);
  CHECK(result.status == 0);
  CHECK(contains(result.err, "wrote " + traced.dir / "new/traces/tacho_scenarios-"));
}

}  // namespace tacho::test
