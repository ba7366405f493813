// Sandboxes, resource limits, real-time threads, allocators and Valgrind.
#include <unistd.h>

#include <csignal>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

constexpr std::int64_t kKibPerMib = 1024;

void require_plain_build() {
  if (kSanitized) skip("a sanitizer has its own allocator, and takes terabytes of address space");
}

}  // namespace

TEST_CASE("under a seccomp filter that kills, perf events are tried only if they are asked for") {
  require_plain_build();
  Traced traced;
  traced.launcher = {TACHO_CONFINED, "--kill"};
  const std::string collect = GENERATE("", "stats", "count:page-faults,count:cpu-time", "CSWITCH,-CSWITCH");
  const LoadedTrace trace = traced.record({"stuck_and_gone"}, {"TACHO_COLLECT=" + collect});
  CHECK(trace.count(EventType::end, "gone") == 1);
  CHECK(!trace.source("CSWITCH").available);
  if (!collect.empty()) return;
  CHECK(contains(trace.source("CSWITCH").reason, "TACHO_COLLECT=CSWITCH"));
  CHECK(traced.run({"stuck_and_gone"}, {"TACHO_COLLECT=CSWITCH"}).signal == SIGSYS);
}

TEST_CASE("the commands that look at the machine survive a seccomp filter that kills") {
  require_plain_build();
  const Result result = run({TACHO_CONFINED, "--kill", TACHO_COMMAND, GENERATE("doctor", "list")});
  CHECK(result.status == 0);
  CHECK(contains(result.out, "CSWITCH"));
}

TEST_CASE("mlockall locks the program's memory and not Tacho's") {
  require_plain_build();
  Strings scenario = {"locks_its_memory", GENERATE("before", "after")};
  if (GENERATE(false, true)) scenario.emplace_back("limited");
  CAPTURE(scenario);
  Traced traced;
  for (const std::string& folder : {traced.dir.path(), traced.buffers.path()})
    std::filesystem::permissions(folder, std::filesystem::perms::all);
  const std::vector<std::int64_t> untraced = numbers_in(traced.run(scenario, {"TACHO_TRACE=0"}).out);
  CHECK(traced.record(scenario).count(EventType::end, "work") == 1000);
  const std::vector<std::int64_t> seen = numbers_in(traced.last.out);
  CHECK(seen.at(0) == untraced.at(0));
  CHECK(seen.at(1) < untraced.at(1) + 12 * kKibPerMib);
  CHECK(seen.at(2) >= untraced.at(2) * 9 / 10);
  CHECK(seen.at(2) < untraced.at(2) + 3 * kKibPerMib);
}

TEST_CASE("under RLIMIT_AS a clean exit finishes the trace, also when the program has taken all that is left") {
  require_plain_build();
  const Strings scenario = GENERATE(Strings{"limits_address_space", "350"}, Strings{"limits_address_space", "200"},
                                    Strings{"limits_address_space", "350", "full"});
  Traced traced;
  const LoadedTrace trace =
      traced.record(scenario, {GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring", "TACHO_WRITER=none")});
  CHECK(trace.ending == "exit");
  CHECK(trace.count(EventType::end, "work") == 1000);
  CHECK(numbers_in(traced.last.out).at(0) < 175 * kKibPerMib);
}

TEST_CASE("a real-time thread never waits for room, and what it drops is counted") {
  const Traced traced;
  const Result result = traced.run({"real_time_flood", "200000"}, {"TACHO_BUFFER=256K"});
  if (result.status == 77) skip("real-time priority is not allowed here");
  REQUIRE(result.status == 0);
  if (!kSanitized) CHECK(result.out == "0\n");
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.count(EventType::begin, "tacho:assist") == 0);
  CHECK(trace.lost > 0);
  CHECK(trace.program_events + trace.lost == 400'000);
}

TEST_CASE("a first event under the lock of the program's allocator does not hang, in a forked child either") {
  require_plain_build();
  Strings command = {TACHO_PROGRAMS "/traced_allocator", GENERATE("alloc", "scope", "outside")};
  if (GENERATE(false, true)) command.emplace_back("started");
  CAPTURE(command);
  const Traced traced;
  CHECK(run(command, traced.environment()).status == 0);
  REQUIRE(traced.dir.names().size() == 2);
  for (const std::string& name : traced.dir.names()) {
    const LoadedTrace trace(traced.dir / name);
    CHECK(trace.ending == "exit");
    CHECK(trace.program_events > trace.count(EventType::instant, "unlocked"));
  }
}

TEST_CASE("Valgrind has nothing to report, with tracing on or off") {
  require_plain_build();
  if (access("/usr/bin/valgrind", X_OK) != 0) skip("needs Valgrind");
  const std::string setting = GENERATE("TACHO_TRACE=0", "TACHO_WRITER=thread", "TACHO_WRITER=none");
  const Traced traced;
  const Result result = run({"valgrind", "--quiet", "--error-exitcode=9", TACHO_SCENARIOS, "work", "2", "100"},
                            traced.environment({setting}));
  CAPTURE(setting, result.err);
  CHECK(result.status == 0);
  CHECK(!contains(result.err, "=="));
}

}  // namespace tacho::test
