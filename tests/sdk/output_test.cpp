// The trace file, and outputs that fail.
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>

#include "platform/file.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

namespace fs = std::filesystem;

// Runs a shell script with a tmpfs of this size on ./disk, in which $SCENARIOS is the traced program.
Result with_small_disk(const Traced& traced, const std::string& size, const std::string& script,
                       const Strings& settings) {
  Strings environment = traced.environment(settings);
  environment.emplace_back("SCENARIOS=" TACHO_SCENARIOS);
  return run(
      {"unshare", "--mount", "sh", "-ec", "mkdir disk; mount -t tmpfs -o size=" + size + " none disk; " + script},
      environment, traced.dir.path());
}

std::uint64_t total_size(const TempDir& dir) {
  std::uint64_t total = 0;
  for (const std::string& name : dir.names(".tacho")) total += fs::file_size(dir / name);
  return total;
}

}  // namespace

TEST_CASE("an idle thread's events reach the file by themselves") {
  const Traced traced;
  const auto child = traced.start({"dies", "hang"}, {"TACHO_BUFFER_DIR=/nonexistent"});
  child->await_output("hanging");
  CHECK(eventually([&] { return LoadedTrace(traced.path()).count(EventType::instant, "last") == 1; }));
  const LoadedTrace trace(traced.path());
  CHECK(trace.count(EventType::begin, "waiting") == 1);
  CHECK(trace.ending == "running");
  CHECK(contains(trace.recording.notes.at(0), "private memory"));
}

TEST_CASE("an earlier trace is set aside, and a live one is left alone") {
  const Traced traced;
  write_file(traced.path(), "precious");
  const auto live = traced.start({"dies", "hang"});
  live->await_output("hanging");
  const Result second = traced.run({"stuck_and_gone"});
  live->signal(SIGTERM);
  live->wait();
  CHECK(traced.run({"stuck_and_gone"}).status == 0);

  CHECK(traced.dir.names() ==
        Strings{"out.1.tacho", "out.2.tacho", "out.pid-" + std::to_string(second.pid) + ".tacho", "out.tacho"});
  CHECK(read_file(traced.dir / "out.1.tacho") == "precious");
  CHECK(LoadedTrace(traced.dir / "out.2.tacho").ending == "signal");
}

TEST_CASE("programs that start at once each get a file") {
  const Traced traced;
  std::vector<std::unique_ptr<Child>> children(12);
  for (auto& child : children) child = traced.start({"stuck_and_gone"});
  for (auto& child : children) CHECK(child->wait().err.empty());
  REQUIRE(traced.dir.names().size() == children.size());
  for (const std::string& name : traced.dir.names()) CHECK(LoadedTrace(traced.dir / name).program_events == 4);
}

TEST_CASE("with an unwritable path the program runs on, and one line says why") {
  const Traced traced;
  const Result result = traced.run({"work", "2", "1000"}, {"TACHO_TRACE=/nonexistent/out.tacho"});
  CHECK(result.status == 0);
  CHECK(result.err ==
        "tacho: cannot write the trace '/nonexistent/out.tacho': No such file or directory; nothing is recorded\n");
  CHECK(traced.buffers.names().empty());
}

TEST_CASE("while the output stalls the program runs on, and the losses are counted") {
  const std::string writer = GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none");
  const Traced traced;
  const std::string pipe = traced.dir / "pipe";
  REQUIRE(mkfifo(pipe.c_str(), 0600) == 0);
  const auto child = traced.start({"work", "2", "100000", "2"}, {"TACHO_TRACE=" + pipe, "TACHO_BUFFER=512K", writer});
  child->await_output("round 1");
  // Without a writer thread, the program could end and give the pipe up before cat has opened it.
  const File early_reader(open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  Child reader({"sh", "-c", "cat pipe > out.tacho"}, {}, traced.dir.path());
  REQUIRE(eventually([&] {
    return writer.ends_with("none") || (fs::exists(traced.path()) && fs::file_size(traced.path()) > 100'000);
  }));
  CHECK(child->wait().status == 0);
  reader.wait();

  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.damage.empty());
  CHECK(trace.ending == "exit");
  CHECK(trace.lost > 0);
  CHECK(trace.program_events > 100'000);
  CHECK(trace.program_events + trace.lost == 2'000'000);
  CHECK(trace.count(EventType::end, "outer") == trace.count(EventType::begin, "outer"));
}

TEST_CASE("a pipe that is never read, or is closed, neither hangs nor kills the program") {
  const auto [script, writer] = GENERATE(table<std::string, std::string>(
      {{"sleep 1000", "thread"}, {"head -c 100 pipe", "thread"}, {"head -c 100 pipe", "none"}}));
  const Traced traced;
  REQUIRE(mkfifo((traced.dir / "pipe").c_str(), 0600) == 0);
  const Child reader({"sh", "-c", "exec " + script}, {}, traced.dir.path());
  const Result result =
      traced.run({"work", "2", "100000"}, {"TACHO_TRACE=pipe", "TACHO_BUFFER=512K", "TACHO_WRITER=" + writer});
  CHECK(result.status == 0);
  CHECK(contains(result.err, "events are missing"));
  CHECK(traced.buffers.names().empty());
}

TEST_CASE("a disk keeps its last 5%, and the trace counts what did not fit") {
  require_root();
  const Traced traced;
  const Result result =
      with_small_disk(traced, "2m", "$SCENARIOS work 2 200000; cp disk/out.tacho .; stat -f -c '%a %b' disk",
                      {"TACHO_TRACE=disk/out.tacho", "TACHO_BUFFER=1M"});
  REQUIRE(result.status == 0);
  CHECK(contains(result.err, "No space left on device"));
  CHECK(numbers_in(result.out).at(0) * 20 >= numbers_in(result.out).at(1));
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.damage.empty());
  CHECK(trace.program_events > 100'000);
  CHECK(trace.program_events + trace.lost == 2'000'000);
}

TEST_CASE("a buffer whose file system fills moves to private memory") {
  require_root();
  const Traced traced;
  const Result result = with_small_disk(traced, "10m",
                                        "mkfifo go; $SCENARIOS work 2 100000 2 <go >said & exec 3>go; until grep -q "
                                        "round said; do kill -0 $!; sleep 0.01; done; "
                                        "cat /dev/zero >disk/filler 2>/dev/null || true; exec 3>&-; wait $!",
                                        {"TACHO_BUFFER_DIR=disk", "TACHO_BUFFER=9M"});
  REQUIRE(result.status == 0);
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.program_events == 2'000'000);
  CHECK(contains(trace.recording.notes.at(0), "filled up"));
}

TEST_CASE("TACHO_MAX_SIZE rotates a stream, and each file reads on its own") {
  const Traced traced;
  write_file(traced.dir / "out.notes.tacho", "not ours");
  const Result result = traced.run({"wraps", "400000"}, {"TACHO_MAX_SIZE=1M"});
  CHECK(result.err.empty());
  CHECK(read_file(traced.dir / "out.notes.tacho") == "not ours");
  fs::remove(traced.dir / "out.notes.tacho");
  CHECK(total_size(traced.dir) <= 1 << 20);
  CHECK(total_size(traced.dir) > 1 << 19);

  std::map<std::uint64_t, std::uint64_t> ranges;
  for (const std::string& name : traced.dir.names()) {
    const LoadedTrace trace(traced.dir / name);
    CHECK(trace.damage.empty());
    CHECK(trace.count(EventType::begin, "outermost") == 1);
    CHECK(trace.ending == (name == "out.tacho" ? "exit" : "snapshot"));
    std::vector<Seen> noise = trace.all(EventType::begin, "noise");
    std::erase_if(noise, [](const Seen& seen) { return seen.restored; });
    if (!noise.empty()) ranges[noise.front().arg("n").bits] = noise.back().arg("n").bits;
  }
  REQUIRE(ranges.size() >= 3);
  std::uint64_t next = ranges.begin()->first;
  for (const auto& [first, last] : ranges) CHECK(std::exchange(next, last + 1) == first);
  CHECK(next == 400'000);
}

TEST_CASE("a rotated file has the context switches of its own scopes") {
  require_perf_events();
  Traced traced;
  traced.record({"sleepy_frames", "400", "400"}, {"TACHO_MAX_SIZE=512K"}, false);
  REQUIRE(traced.dir.names().size() >= 3);
  std::size_t sleeps = 0;
  std::size_t with_switch = 0;
  for (const std::string& name : traced.dir.names()) {
    Nanos last_wake = 0;
    for (const Seen& seen : LoadedTrace(traced.dir / name).events) {
      if (seen.type == EventType::switch_in) last_wake = seen.time;
      if (seen.type != EventType::end || seen.name != "sleep") continue;
      ++sleeps;
      with_switch += last_wake > seen.begin ? 1 : 0;
    }
  }
  CHECK(with_switch > sleeps * 8 / 10);
}

TEST_CASE("a sudden end keeps both the last event and TACHO_MAX_SIZE") {
  const std::string how = GENERATE("segv", "9");
  const std::string mode = GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring");
  CAPTURE(how, mode);
  const Traced traced;
  CHECK(traced.run({"wraps", "200000", "dies", how}, {mode, "TACHO_MAX_SIZE=256K"}).signal != 0);
  CHECK(tacho({"recover", traced.path()}).status == 0);
  CHECK(total_size(traced.dir) <= 256 << 10);
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.lost == 0);
  CHECK(trace.count(EventType::instant, "last") == 1);
}

TEST_CASE("a symbolic link is followed") {
  Traced traced;
  fs::create_directory(traced.dir / "elsewhere");
  fs::create_symlink("elsewhere/real.tacho", traced.path());
  traced.record({"stuck_and_gone"});
  traced.record({"stuck_and_gone"});
  CHECK(fs::is_symlink(traced.path()));
  CHECK(fs::exists(traced.dir / "elsewhere/real.1.tacho"));
}

TEST_CASE("TACHO_MAX_SIZE removes thousands of small traces oldest first, and no other file") {
  Traced traced;
  traced.record({"stuck_and_gone"});
  const auto size = fs::file_size(traced.path());
  const auto numbered = [&](int number) { return traced.dir / ("out." + std::to_string(number) + ".tacho"); };
  for (int number = 1; number <= 3000; ++number) fs::copy_file(traced.path(), numbered(number));
  std::ofstream(numbered(1)) << "not a trace";
  fs::remove(traced.path());

  CHECK(traced.run({"stuck_and_gone"}, {"TACHO_MAX_SIZE=" + std::to_string(500 * size)}).err.empty());
  CHECK(total_size(traced.dir) <= 500 * size);
  CHECK(fs::exists(numbered(1)));
  CHECK(!fs::exists(numbered(2500)));
  for (int number = 2600; number <= 3000; ++number) CHECK(fs::exists(numbered(number)));
}

TEST_CASE("TACHO_MAX_SIZE bounds a crash loop") {
  const auto [pattern, mode] =
      GENERATE(table<std::string, std::string>({{"out.tacho", "stream"}, {"%e-%p-%t.tacho", "ring"}}));
  const Traced traced;
  pid_t last = 0;
  for (int i = 0; i < 12; ++i) {
    last = traced
               .run({"wraps", "30000", "dies", i % 2 == 0 ? "9" : "segv"},
                    {"TACHO_TRACE=" + pattern, "TACHO_MODE=" + mode, "TACHO_MAX_SIZE=512K"})
               .pid;
    CHECK(total_size(traced.dir) <= 512 << 10);
  }
  CHECK(std::ranges::any_of(traced.dir.names(), [&](const std::string& name) {
    const LoadedTrace trace(traced.dir / name, false);
    return trace.recording.pid == static_cast<std::uint32_t>(last) && trace.count(EventType::instant, "last") == 1;
  }));
}

}  // namespace tacho::test
