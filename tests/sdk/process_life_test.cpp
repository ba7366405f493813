// The library as a guest: constructors, forks, plugins and odd habits.
#include <sys/syscall.h>

#include <csignal>
#include <set>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

std::string plugin(const std::string& name) { return TACHO_PROGRAMS "/lib" + name + ".so"; }

Result run_host(const Traced& traced, int rounds, int signal, const Strings& plugins) {
  Strings command = {TACHO_PROGRAMS "/plugin_host", std::to_string(rounds), std::to_string(signal)};
  for (const std::string& name : plugins) command.push_back(plugin(name));
  return run(command, traced.environment(), traced.dir.path());
}

void require_no_sanitizer_threads() {
  if (kThreadSanitizer) skip("ThreadSanitizer has threads of its own");
}

}  // namespace

TEST_CASE("scopes in constructors and in every kind of destructor are there") {
  const LoadedTrace trace = Traced().record({"destructors"}, {"SCENARIO_GLOBALS=1"});
  CHECK(trace.outline() ==
        "!constructor !thread +thread_local -thread_local +key -key +destructor -destructor !very last");
  CHECK(trace.all(EventType::end, "key").at(0).tid == trace.all(EventType::instant, "thread").at(0).tid);
}

TEST_CASE("a thread that blocks for ever and one that has ended are both complete") {
  const LoadedTrace trace = Traced().record({"stuck_and_gone"}, {GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none")});
  CHECK(trace.count(EventType::end, "stuck") == 1);
  CHECK(trace.count(EventType::end, "gone") == 1);
}

TEST_CASE("nothing exists before the first event, in a forked child either, and then only one thread") {
  require_no_sanitizer_threads();
  Traced traced;
  traced.record({"footprint"});
  const std::vector<std::int64_t> seen = numbers_in(traced.last.out);
  CHECK(seen == std::vector<std::int64_t>{1, seen.at(1), 1, 2, seen.at(1), kSanitized ? 0 : 1, 1, seen.at(1), 1});
}

TEST_CASE("each forked child that records has its own file, and no event is in two") {
  const Strings scenario = GENERATE(Strings{"forks", "100"}, Strings{"forks", "10", "raw"});
  if (kSanitized) skip("a sanitizer's own locks do not survive a fork beside other threads");
  const std::uint64_t forks = std::stoul(scenario[1]);
  Traced traced;
  const LoadedTrace parent = traced.record(scenario, {GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none")}, false);
  CHECK(parent.count(EventType::end, "fork") == forks);
  CHECK(parent.count(EventType::instant, "child") == 0);

  std::set<std::uint64_t> children;
  for (const std::string& name : traced.dir.names()) {
    if (name == "out.tacho") continue;
    const LoadedTrace child(traced.dir / name);
    // If a pid comes round again, the earlier child's file is set aside.
    CHECK(name.starts_with("out.pid-" + std::to_string(child.recording.pid) + "."));
    CHECK(child.outline() == "!child");
    CHECK(child.all(EventType::instant).at(0).tid == child.recording.pid);
    children.insert(child.all(EventType::instant).at(0).arg("i").bits);
  }
  CHECK(children.size() == forks / 2);
}

TEST_CASE("the program's own fork handlers may record") {
  if (kSanitized) skip("a sanitizer's own locks do not survive a fork beside other threads");
  Traced traced;
  CHECK(traced.record({"records_in_fork_handlers"}).outline() == "!prepare !parent");
  REQUIRE(traced.dir.names().size() == 2);
  CHECK(LoadedTrace(traced.dir / traced.dir.names().front()).outline() == "!child");
}

TEST_CASE("a first event in a signal handler does not wait for malloc, and the writer thread comes later") {
  if (kSanitized) skip("a sanitizer's own malloc would be interrupted");
  for (int round = 0; round < 15; ++round) {
    Traced traced;
    CHECK(traced.record({"starts_in_handler"}).outline() == "+handler -handler !outside");
    CHECK(traced.last.out == "2\n");
  }
}

TEST_CASE("a thread with the smallest stack can start, assist, snapshot and stop") {
  if (kSanitized) skip("a sanitizer needs more stack itself");
  const std::string writer = GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none");
  CHECK(Traced().record({"small_stack"}, {writer, "TACHO_BUFFER=128K"}, false).program_events == 500'000);
}

TEST_CASE("a daemon records beside its parent's trace") {
  require_no_sanitizer_threads();
  const Traced traced;
  CHECK(traced.run({"daemonises"}, {"TACHO_TRACE=out.tacho", "ASAN_OPTIONS=detect_leaks=0"}).status == 0);
  std::set<std::string> outlines;
  CHECK(eventually([&] {
    outlines.clear();
    try {
      for (const std::string& name : traced.dir.names(".tacho")) {
        const LoadedTrace trace(traced.dir / name);
        outlines.insert(trace.outline() + " " + trace.ending);
      }
    } catch (const std::runtime_error&) {  // it is being created or renamed
    }
    return outlines == std::set<std::string>{"!daemon exit", "!parent killed"};
  }));
}

TEST_CASE("a program that is executed by a traced one gets a file of its own") {
  Traced traced;
  CHECK(traced.record({"runs_child"}).outline() == "+parent -parent");
  const std::string child = "out.pid-" + std::to_string(numbers_in(traced.last.out).at(0)) + ".tacho";
  CHECK(LoadedTrace(traced.dir / child).program_events == 4);
}

TEST_CASE("a program may close and take over every descriptor, and change its directory") {
  Traced traced;
  const Strings unruly = {"unruly", traced.dir / "own"};
  const LoadedTrace trace =
      traced.record(unruly, {"TACHO_TRACE=out.tacho", GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none")});
  CHECK(trace.outline() == "!before !after");
  CHECK(trace.ending == "exit");
  CHECK(read_file(traced.dir / "own").empty());
}

TEST_CASE("the writer keeps no pipe open and takes no signal") {
  CHECK(Traced().record({"pipe_and_signal"}).outline() == "!first");
  CHECK(Traced().record({"refusing", std::to_string(SYS_close_range), "38", "pipe_and_signal"}).outline() == "!first");
}

TEST_CASE("a plugin that is unloaded and one that takes its place both keep their names") {
  CHECK(Traced().record({"plugins", plugin("guest_a"), plugin("guest_b"), plugin("guest_a")}).outline() ==
        "+guest_a -guest_a +guest_b -guest_b +guest_a -guest_a");
}

TEST_CASE("a plugin that alone links Tacho is loaded and unloaded 100 times") {
  const Traced traced;
  const Result result = run_host(traced, 100, 0, {"private_a"});
  REQUIRE(result.status == 0);
  CHECK(numbers_in(result.out).at(0) == numbers_in(result.out).at(1));
  CHECK(LoadedTrace(traced.path()).count(EventType::end, "private_a") == 200);
  CHECK(run({TACHO_PROGRAMS "/plugin_host", "2000", "0", plugin("private_a")}).status == 0);
}

TEST_CASE("two private copies of the library write two traces, and each says so") {
  if (TACHO_SHARED) skip("plugins share a shared library");
  const int signal = GENERATE(0, SIGABRT);
  const Traced traced;
  CHECK(run_host(traced, 2, signal, {"private_a", "private_b"}).signal == signal);
  REQUIRE(traced.dir.names(".tacho").size() == 2);
  for (const std::string& name : traced.dir.names(".tacho")) {
    const LoadedTrace trace(traced.dir / name);
    CHECK(trace.count(EventType::end, name == "out.tacho" ? "private_a" : "private_b") == 4);
    CHECK(trace.program_events == 8);
    CHECK(trace.ending == (signal == 0 ? "exit" : "signal"));
    CHECK(contains(trace.recording.notes.at(0), "Another copy"));
  }
}

TEST_CASE("after pthread_exit in main, the process ends with its last thread") {
  require_no_sanitizer_threads();
  Traced traced;
  const LoadedTrace trace =
      traced.record({"main_exits_first", GENERATE("before", "after")}, {"ASAN_OPTIONS=detect_leaks=0"});
  CHECK(traced.last.out == "last words\n");
  CHECK(trace.outline().ends_with("!worker"));
  CHECK(trace.ending == "exit");
}

TEST_CASE("a program that gives up root goes on recording, and its buffer is removed later") {
  require_root();
  const Traced traced;
  std::filesystem::permissions(traced.buffers.path(), std::filesystem::perms::owner_all);
  CHECK(traced
            .run({"drops_privilege"},
                 {GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none"), "ASAN_OPTIONS=detect_leaks=0"})
            .status == 0);
  CHECK(LoadedTrace(traced.path()).outline() == "!root !nobody");
  CHECK(LoadedTrace(traced.path()).ending == "exit");
  CHECK(traced.run({"stuck_and_gone"}).status == 0);
  CHECK(traced.buffers.names().empty());
}

TEST_CASE("RLIMIT_FSIZE raises no signal, and what does not fit is counted") {
  const Traced traced;
  const Result result = traced.run({"file_size_limit", "200000", "work", "2", "100000"},
                                   {"TACHO_BUFFER=512K", GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none")});
  CHECK(result.status == 0);
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.damage.empty());
  CHECK(trace.program_events > 0);
  CHECK(trace.program_events + trace.lost == 1'000'000);
}

TEST_CASE("pid 1 ignores SIGTERM as it does untraced") {
  require_root();
  const Traced traced;
  const Result result = run({"unshare", "--pid", "--fork", TACHO_SCENARIOS, "terminates_itself"},
                            traced.environment({"ASAN_OPTIONS=detect_leaks=0"}));
  CHECK(result.status == 0);
  const LoadedTrace trace(traced.path());
  CHECK(trace.all(EventType::instant, "alive").at(0).arg("pid").bits == 1);
  CHECK(trace.ending == "exit");
}

TEST_CASE("unshare works before the first event, and after it with no writer thread") {
  require_no_sanitizer_threads();
  if (run({"unshare", "--user", "true"}).status != 0) skip("user namespaces are not allowed here");
  const auto [when, writer] = GENERATE(table<std::string, std::string>({{"before", "thread"}, {"after", "none"}}));
  Traced traced;
  CHECK(traced.record({"unshares", when}, {"TACHO_WRITER=" + writer, "ASAN_OPTIONS=detect_leaks=0"})
            .outline()
            .ends_with("!unshared"));
  CHECK(traced.last.out == "0\n");
}

}  // namespace tacho::test
