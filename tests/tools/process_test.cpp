// The commands that deal with real processes.
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "tests/support/traced.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

struct Workplace {
  [[nodiscard]] Strings traced() const { return {"TACHO_TRACE=" + trace, own_buffers}; }
  [[nodiscard]] static Strings record(const std::string& output, const std::string& ending) {
    return {TACHO_COMMAND, "record", "-o", output, "--", TACHO_SCENARIOS, "tools_end", ending};
  }
  [[nodiscard]] Json info() const { return json_of(tacho({"info", "--json", trace})); }

  void check_whole(const std::string& ending) const {
    CHECK(info()["ending"] == ending);
    CHECK(named(json_of(tacho({"report", "--json", trace}))["scopes"], "step")["count"] == 100);
  }

  TempDir folder;
  TempDir buffers;
  std::string trace = folder / "out.tacho";
  std::string own_buffers = "TACHO_BUFFER_DIR=" + buffers.path();
};

Strings instants_of(const std::string& trace) {
  Strings names;
  for (const Json& event : lines_of(tacho({"dump", trace}))) {
    if (event["type"] == "instant") names.push_back(event["name"]);
  }
  return names;
}

}  // namespace

TEST_CASE_METHOD(Workplace, "record: finishes the trace and ends as the program did") {
  const auto [how, status, signal, ending] = GENERATE(table<std::string, int, int, std::string>(
      {{"exit", 7, 0, "exit"}, {"abort", -1, SIGABRT, "signal"}, {"kill", -1, SIGKILL, "killed"}}));
  const Result result = run(record("out.tacho", how), {own_buffers}, folder.path());
  CHECK(result.status == status);
  CHECK(result.signal == signal);
  CHECK(result.out == "stepped\n");
  CHECK(contains(result.err, "wrote out.tacho"));
  CHECK(buffers.names().empty());
  check_whole(ending);
}

TEST_CASE_METHOD(Workplace, "record: passes a signal on") {
  Child child(record(trace, "hang"), {own_buffers});
  child.await_output("stepped");
  child.signal(SIGTERM);
  CHECK(child.wait().signal == SIGTERM);
  check_whole("signal");
}

TEST_CASE_METHOD(Workplace, "record: names only the new traces") {
  const std::string odd = folder / "100%p [x]";
  std::filesystem::create_directory(odd);
  const std::string output = GENERATE("a.tacho", "%e-%p.tacho", ".");
  run(record(output, "exit"), {own_buffers}, odd);
  const std::string said = run(record(output, "exit"), {own_buffers}, odd).err;
  INFO(said);
  CHECK(said.starts_with("tacho: wrote "));
  CHECK(said.find("wrote") == said.rfind("wrote"));
  CHECK(std::distance(std::filesystem::directory_iterator(odd), {}) == 2);
}

TEST_CASE_METHOD(Workplace, "record: can write to standard output") {
  const Result result = run(record("-", "kill"), {own_buffers, "TMPDIR=" + folder.path()});
  CHECK(contains(result.err, "stepped"));
  CHECK(folder.names().empty());
  write_file(trace, result.out);
  check_whole("killed");
}

TEST_CASE_METHOD(Workplace, "record: says why there is no trace") {
  const Result untraced =
      tacho({"record", "-o", trace, "--collect", "none", "sh", "-c", "echo $TACHO_COLLECT $0; exit 5", "--help"},
            {own_buffers});
  CHECK(untraced.status == 5);
  CHECK(untraced.out == "none --help\n");
  CHECK(contains(untraced.err, "recorded nothing"));
  CHECK(contains(tacho({"record", "-o", trace, "--", folder / "absent"}).err, "cannot run"));
  const Result nowhere = run(record(folder / "absent/out.tacho", "exit"));
  CHECK(nowhere.status == 2);
  CHECK(nowhere.out.empty());
}

TEST_CASE_METHOD(Workplace, "info: names a crash's stack, but not from another build") {
  const std::string program = folder / "program";
  std::filesystem::copy_file(TACHO_SCENARIOS, program);
  REQUIRE(run({program, "tools_end", "abort"}, traced()).signal == SIGABRT);
  CHECK(info()["signal"] == SIGABRT);
  CHECK(contains(info()["crash"]["stack"].dump(), "give_up"));
  const std::string text = tacho({"info", trace}).out;
  for (const char* part : {"SIGABRT", "give_up", "doomed  attempt=3", "tools_scenarios.cpp", "end     step"}) {
    CHECK(contains(text, part));
  }

  std::filesystem::copy_file(TACHO_COMMAND, program, std::filesystem::copy_options::overwrite_existing);
  CHECK(row_with(info()["crash"]["frames"], "module", program)["function"].is_null());
  CHECK(contains(tacho({"info", trace}).out, "has changed"));
}

TEST_CASE_METHOD(Workplace, "recover: finishes a killed process's trace once") {
  const std::array commands = {Strings{"recover"}, Strings{"recover", trace}, Strings{"recover", folder.path()}};
  const Strings& command = commands.at(GENERATE(0, 1, 2));
  REQUIRE(run({TACHO_SCENARIOS, "tools_end", "kill"}, traced()).signal == SIGKILL);
  CHECK(contains(tacho({"info", trace}).out, "tacho recover"));
  const Result first = tacho(command, {own_buffers});
  CHECK(first.status == 0);
  CHECK(contains(first.err, "finished " + trace));
  CHECK(buffers.names().empty());
  const Result again = tacho(command, {own_buffers});
  CHECK(again.status == 0);
  CHECK(contains(again.err, "nothing to recover"));
  check_whole("killed");
}

TEST_CASE_METHOD(Workplace, "recover: takes a trace out of a real core") {
  if (kSanitized) skip("a sanitizer's shadow memory makes cores too large");
  require_core_files();
  const TempDir cores;
  // Without a folder for it, the buffer is in private memory.
  const std::string buffer_folder = GENERATE(true, false) ? buffers.path() : folder / "absent";
  run({TACHO_SCENARIOS, "tools_end", "core"},
      {"TACHO_TRACE=" + folder / "first.tacho", "TACHO_BUFFER_DIR=" + buffer_folder}, cores.path());
  REQUIRE(cores.names().size() == 1);
  const std::string core = cores / cores.names().front();
  const Result result = tacho({"recover", "--core", core, "-o", trace});
  INFO(result.err);
  REQUIRE(result.status == 0);
  check_whole("signal");
  CHECK(info()["signal"] == SIGABRT);
  CHECK(contains(tacho({"info", trace}).out, "doomed"));

  std::filesystem::resize_file(core, 100'000);
  CHECK(contains(tacho({"recover", "--core", core, "-o", trace}).err, "cut short"));
}

TEST_CASE_METHOD(Workplace, "snapshot, pause and resume act on a live process") {
  Child child({TACHO_SCENARIOS, "tools_echo"}, traced());
  const std::string pid = std::to_string(child.pid());
  const auto echo = [&](const std::string& line) {
    child.tell(line + "\n");
    child.await_output("saw " + line);
  };
  const auto obeys = [&](const std::string& command, std::string_view state) {
    return eventually([&] { return contains(tacho({command, pid}).err, state); });
  };
  child.await_output("ready");
  REQUIRE(obeys("pause", "is paused"));
  echo("unseen");
  REQUIRE(obeys("resume", "is recording"));
  echo("last");
  CHECK(contains(tacho({"recover", trace}).err, "still being recorded"));

  child.signal(SIGSTOP);
  CHECK(tacho({"snapshot", pid, "-o", trace}).status == 2);
  CHECK(tacho({"snapshot", pid, "-o", folder / "now.tacho"}).status == 0);
  child.signal(SIGCONT);
  CHECK(instants_of(folder / "now.tacho") == Strings{"first", "last"});
  CHECK(child.wait().status == 0);
  CHECK(instants_of(trace) == Strings{"first", "last"});
}

TEST_CASE("snapshot: says why a process has none") {
  CHECK(contains(tacho({"snapshot", std::to_string(getpid()), "-o", "-"}).err, "TACHO_TRACE"));
  CHECK(contains(tacho({"pause", "999999999"}).err, "no process"));
}

TEST_CASE_METHOD(Workplace, "doctor: agrees with a real recording") {
  run({TACHO_SCENARIOS, "tools_nap"}, traced());
  const Json checks = json_of(tacho({"doctor", "--json"}, {own_buffers}))["checks"];
  CHECK(named(checks, "context switches")["ok"] == named(info()["sources"], "CSWITCH")["available"]);
  CHECK(named(checks, "clock")["ok"] == (info()["clock"] == "tsc"));
  CHECK(named(checks, "buffer folder")["ok"] == true);
  const Result without = tacho({"doctor"}, {"TACHO_BUFFER_DIR=" + folder / "absent"});
  CHECK(without.status == 0);
  CHECK(contains(without.out, "export TACHO_BUFFER_DIR="));
}

TEST_CASE_METHOD(Workplace,
                 "doctor: under a filter that kills for perf events, the basics are as they are without it") {
  const Json free = json_of(tacho({"doctor", "--json"}, {own_buffers}))["checks"];
  const Json confined =
      json_of(run({TACHO_CONFINED, "--kill", TACHO_COMMAND, "doctor", "--json"}, {own_buffers}))["checks"];
  for (const char* name : {"thread times", "waits for a CPU", "stalls", "samples", "throttling"}) {
    INFO(name);
    CHECK(named(confined, name)["extra"] == false);
    CHECK(named(confined, name)["ok"] == named(free, name)["ok"]);
  }
  CHECK(named(confined, "thread times")["ok"] == true);
  check_members(named(confined, "context switches"), R"({"ok": false, "extra": true})");
  CHECK(contains(named(confined, "samples")["detail"].dump(), "timer"));
}

TEST_CASE("doctor: every remedy for a seccomp filter also asks for CSWITCH") {
  const Result result = run({TACHO_CONFINED, "--kill", TACHO_COMMAND, "doctor"});
  for (const char* part :
       {"off context switches", "TACHO_COLLECT=CSWITCH tacho doctor", "--cap-add PERFMON -e TACHO_COLLECT=CSWITCH",
        "{name: TACHO_COLLECT, value: CSWITCH}", "Environment=TACHO_COLLECT=CSWITCH"}) {
    CHECK(contains(result.out, part));
  }
  CHECK(!contains(result.out, "cpu-time"));
}

TEST_CASE_METHOD(Workplace, "doctor, list and config try perf events under a filter only when asked") {
  const std::string profile = folder / "switches.wprp";
  write_file(profile, R"(<WindowsPerformanceRecorder Version="1.0"><Profiles>
    <SystemCollector Id="C" Name="NT Kernel Logger"/>
    <SystemProvider Id="P"><Keywords><Keyword Value="CSwitch"/><Keyword Value="SampledProfile"/></Keywords></SystemProvider>
    <Profile Id="A.Verbose.File" Name="A" Description="" DetailLevel="Verbose" LoggingMode="File"><Collectors>
      <SystemCollectorId Value="C"><SystemProviderId Value="P"/></SystemCollectorId>
    </Collectors></Profile></Profiles></WindowsPerformanceRecorder>)");
  for (const Strings& command : {Strings{"list"}, Strings{"config", profile}}) {
    Strings confined = {TACHO_CONFINED, "--kill", TACHO_COMMAND};
    confined.insert(confined.end(), command.begin(), command.end());
    CHECK(run(confined).status == 0);
  }
  CHECK(contains(run({TACHO_CONFINED, TACHO_COMMAND, "doctor"}).out, "were not tried"));
  CHECK(contains(run({TACHO_CONFINED, TACHO_COMMAND, "doctor"}, {"TACHO_COLLECT=CSWITCH"}).out,
                 "perf_event_open failed"));
}

}  // namespace tacho::test
