// Endings at which no code of ours runs.
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <random>
#include <thread>

#include "formats/bytes.hpp"
#include "formats/read/trace_reader.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

namespace fs = std::filesystem;

void kill_in_a_scope(const Traced& traced, const Strings& settings = {}) {
  const auto child = traced.start({"dies", "hang"}, settings);
  child->await_output("hanging");
  child->signal(SIGKILL);
  child->wait();
}

void check_killed(const std::string& path) {
  const LoadedTrace trace(path);
  CHECK(trace.damage.empty());
  CHECK(trace.ending == "killed");
  CHECK(trace.outline().starts_with("+waiting +doomed +child -child"));
  CHECK(trace.outline().ends_with("-child !last"));
  CHECK(trace.program_events == 23);
}

Result recover(const Traced& traced, Strings arguments = {}) {
  arguments.insert(arguments.begin(), "recover");
  return tacho(arguments, {"TACHO_BUFFER_DIR=" + traced.buffers.path()});
}

// Each thread's instants must count up with no gap and no repeat, to its last committed one or one further.
void check_counts(const std::string& path, const std::string& committed, std::size_t threads, bool from_zero) {
  Trace trace(path);
  TraceReader reader(trace);
  std::vector<std::optional<std::uint64_t>> next(threads, from_zero ? std::optional<std::uint64_t>(0) : std::nullopt);
  while (const Event* event = reader.next()) {
    if (event->type != EventType::instant) continue;
    std::optional<std::uint64_t>& expected = next.at(event->args[0].bits);
    if (event->args[1].bits != expected.value_or(event->args[1].bits))
      FAIL("got " << event->args[1].bits << " for " << *expected);
    expected = event->args[1].bits + 1;
  }
  REQUIRE(trace.damage().empty());
  REQUIRE(trace.recordings().front().lost == 0);
  for (std::size_t thread = 0; thread < threads; ++thread) {
    const auto count = load<std::uint64_t>(as_bytes(committed).data() + 8 * thread);
    REQUIRE(next[thread].value_or(count) >= count);
    REQUIRE(next[thread].value_or(count) <= count + 1);
  }
}

}  // namespace

TEST_CASE("after SIGKILL in a scope, the trace reads the same before and after any number of recoveries") {
  const std::string setting = GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring", "TACHO_WRITER=none");
  CAPTURE(setting);
  const Traced traced;
  kill_in_a_scope(traced, {setting});
  check_killed(traced.path());
  CHECK(contains(tacho({"info", traced.path()}).out, "doomed"));
  const std::string dump = tacho({"dump", traced.path()}).out;

  // As a recovery leaves things if it is interrupted in its write, and then before it removes the buffer.
  const std::string buffer = traced.buffers / traced.buffers.names().at(0);
  fs::copy_file(buffer, traced.dir / "buffer");
  write_file(traced.path(), read_file(traced.path()) + "half a chunk");
  for (int round = 0; round < 3; ++round) {
    if (round == 1) fs::copy_file(traced.dir / "buffer", buffer);
    CHECK(recover(traced, round == 2 ? Strings{traced.path()} : Strings{}).status == 0);
    CHECK(traced.buffers.names().empty());
    CHECK(tacho({"dump", traced.path()}).out == dump);
  }
}

TEST_CASE("_exit and exec lose nothing, and the next traced start finishes the trace") {
  const Traced traced;
  CHECK(traced.run({"dies", GENERATE("_exit", "exec")}).signal == 0);
  check_killed(traced.path());
  CHECK(traced.run({"stuck_and_gone"}).err.empty());
  CHECK(traced.buffers.names().empty());
  CHECK(traced.dir.names() == Strings{"out.1.tacho", "out.tacho"});
  check_killed(traced.dir / "out.1.tacho");
}

TEST_CASE("a buffer whose trace is gone is saved beside where it was") {
  const Traced traced;
  kill_in_a_scope(traced);
  fs::remove(traced.path());
  CHECK(recover(traced).status == 0);
  CHECK(traced.buffers.names().empty());
  REQUIRE(traced.dir.names().size() == 1);
  check_killed(traced.dir / traced.dir.names().front());
}

TEST_CASE("a buffer whose folder is gone is removed, unless another container may have that folder") {
  require_root();
  const bool contained = GENERATE(false, true);
  const Traced traced;
  fs::create_directory(traced.dir / "traces");
  run({"unshare", contained ? "--mount" : "--uts", TACHO_SCENARIOS, "dies", "9"},
      traced.environment({"TACHO_TRACE=traces/out.tacho"}), traced.dir.path());
  fs::rename(traced.dir / "traces", traced.dir / "volume");
  recover(traced);
  REQUIRE(traced.buffers.names().size() == (contained ? 1 : 0));
  if (!contained) return;
  CHECK(recover(traced, {traced.dir / "volume/out.tacho"}).status == 0);
  CHECK(traced.buffers.names().empty());
  check_killed(traced.dir / "volume/out.tacho");
}

TEST_CASE("recovery leaves a live process's buffer alone") {
  const Traced traced;
  const auto child = traced.start({"dies", "hang"});
  child->await_output("hanging");
  recover(traced);
  CHECK(traced.buffers.names().size() == 1);
  const LoadedTrace trace(traced.path());
  CHECK(trace.ending == "running");
  CHECK(trace.program_events == 23);
}

TEST_CASE("recovery trusts no buffer that another user owns or may write") {
  require_root();
  const Traced traced;
  kill_in_a_scope(traced, {"TACHO_MODE=ring"});
  const std::string buffer = traced.buffers / traced.buffers.names().at(0);
  const bool owned = GENERATE(true, false);
  REQUIRE((owned ? chown(buffer.c_str(), 65534, 65534) : chmod(buffer.c_str(), 0666)) == 0);
  const std::string before = read_file(traced.path());
  recover(traced);
  recover(traced, {traced.path()});
  CHECK(read_file(traced.path()) == before);
  CHECK(LoadedTrace(traced.path()).program_events == 0);
  CHECK(fs::exists(buffer));
}

TEST_CASE("a buffer full of noise gives a readable trace") {
  const Traced traced;
  CHECK(traced.run({"wraps", "2000", "dies", "9"}, {"TACHO_BUFFER=256K", "TACHO_MODE=ring"}).signal == SIGKILL);
  const std::string path = traced.buffers / traced.buffers.names().at(0);
  const std::string intact = read_file(path);
  std::vector<std::size_t> used;
  for (std::size_t at = 0; at < intact.size(); ++at) {
    if (intact[at] != 0) used.push_back(at);
  }
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  std::uint64_t events = 0;
  for (int round = 0; round < 150; ++round) {
    std::string noisy = intact;
    for (int i = 0; i < 30; ++i) noisy[used[random() % used.size()] ^ (random() % 4)] = static_cast<char>(random());
    write_file(path, noisy);
    events += LoadedTrace(traced.path(), false).program_events;
  }
  CHECK(events > 0);
}

TEST_CASE("a core file gives up its events") {
  if (kSanitized) skip("a sanitizer's core is terabytes long");
  require_core_files();
  const std::string setting = GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring", "TACHO_BUFFER_DIR=/nonexistent");
  CAPTURE(setting);
  const Traced traced;
  const Result result = run({"sh", "-c", "ulimit -c \"$(ulimit -Hc)\"; exec " TACHO_SCENARIOS " dies segv core"},
                            traced.environment({setting}), traced.dir.path());
  CHECK(result.signal == SIGSEGV);
  fs::remove(traced.path());
  REQUIRE(recover(traced, {"--core", traced.dir / traced.dir.names().at(0), "-o", traced.path()}).status == 0);
  const LoadedTrace trace(traced.path());
  CHECK(trace.damage.empty());
  CHECK(trace.program_events == 23);
  CHECK(trace.recording.crash.value_or(Crash{}).signal == SIGSEGV);
}

// TACHO_TEST_KILLS=1000 runs it at full length.
TEST_CASE("a recorder that is killed at random moments keeps every committed event, once") {
  const char* wanted = std::getenv("TACHO_TEST_KILLS");  // NOLINT(concurrency-mt-unsafe)
  const int kills = wanted != nullptr ? std::stoi(wanted) : kSanitized ? 20 : 60;
  const std::array<Strings, 5> settings = {{{},
                                            {"TACHO_BUFFER=256K"},
                                            {"TACHO_BUFFER=1M", "TACHO_WRITER=none"},
                                            {"TACHO_BUFFER=256K", "TACHO_MODE=ring"},
                                            {"TACHO_BUFFER=2M", "TACHO_CLOCK=os"}}};
  std::mt19937 random(7);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int kill = 0; kill < kills; ++kill) {
    const Strings& setting = settings[random() % settings.size()];
    const int signal = random() % 4 == 0 && !kThreadSanitizer ? SIGTERM : SIGKILL;
    const std::size_t threads = 1 + random() % 5;
    CAPTURE(kill, setting, signal, threads);
    const Traced traced;
    write_file(traced.dir / "counts", std::string(4096, '\0'));
    const auto child = traced.start({"counts_in_file", "counts", std::to_string(threads)}, setting);
    child->await_output("started");
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 20'000));
    child->signal(signal);
    REQUIRE(child->wait().signal == signal);

    if (random() % 2 == 0) REQUIRE(recover(traced).status == 0);
    const bool ring = !setting.empty() && setting.back().ends_with("ring");
    check_counts(traced.path(), read_file(traced.dir / "counts"), threads, !ring);
  }
}

}  // namespace tacho::test
