// Buffers do not pile up, and a live one outlasts the deletion of its file.
#include <sys/stat.h>

#include <csignal>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

void require_fork() {
  if (kSanitized) skip("a sanitizer's own locks do not survive a fork beside other threads");
}

}  // namespace

TEST_CASE("a parent finishes the traces of its dead workers when it exits, whether it records or not") {
  require_fork();
  const std::string parent = GENERATE("records", "silent");
  const Traced traced;
  REQUIRE(traced.run({"short_lived_workers", "20", parent}).status == 0);
  CHECK(traced.buffers.names().empty());
  std::uint64_t children = 0;
  for (const std::string& name : traced.dir.names())
    children += LoadedTrace(traced.dir / name).count(EventType::instant, "child");
  CHECK(children == 20);
}

TEST_CASE("dead workers' buffers are freed while their parent runs") {
  require_fork();
  const std::string parent = GENERATE("records", "silent");
  const Traced traced;
  const auto server = traced.start({"short_lived_workers", "30", parent, "waits"});
  server->await_output("done");
  CHECK(traced.buffers.names().size() <= 7);
  if (parent == "records") CHECK(eventually([&] { return traced.buffers.names().size() == 1; }));
  server->tell("\n");
  CHECK(server->wait().status == 0);
}

TEST_CASE("a first event in a child of vfork leaves the recording to the parent") {
  require_fork();
  Traced traced;
  const LoadedTrace trace = traced.record({"first_event_after_vfork"});
  CHECK(trace.outline() == "!parent");
  CHECK(trace.recording.pid == static_cast<std::uint32_t>(traced.last.pid));
  CHECK(trace.ending == "exit");
}

TEST_CASE("a program that can no longer remove its buffer frees its memory") {
  require_root();
  if (kSanitized) skip("a sanitizer needs its own files at exit");
  const Traced traced;
  REQUIRE(chmod(traced.buffers.path().c_str(), 01777) == 0);  // as /dev/shm has it
  REQUIRE(traced.run({"loses_access_to_buffer", GENERATE("setuid", "chroot")}).status == 0);
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.ending == "exit");
  CHECK(trace.program_events == 500'001);
  struct stat left {};
  REQUIRE(stat((traced.buffers / traced.buffers.names().at(0)).c_str(), &left) == 0);
  CHECK(left.st_blocks * 512 <= 64 << 10);
}

TEST_CASE("a buffer whose file is deleted gets a new one, and a kill then loses nothing") {
  if (kThreadSanitizer) skip("the buffer is copied while a thread may finish one record");
  const std::string setting = GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring", "TACHO_WRITER=none");
  CAPTURE(setting);
  const Traced traced;
  const auto child = traced.start({"counts_until_told"}, {setting});
  child->await_output("counting");
  const std::string buffer = traced.buffers / traced.buffers.names().at(0);
  std::filesystem::remove(buffer);
  REQUIRE(eventually([&] {
    return tacho({"snapshot", std::to_string(child->pid()), "-o", traced.dir / "now"}).status == 0;
  }));
  child->tell("\n");
  child->await_output("in all");
  child->signal(SIGKILL);
  const std::int64_t steps = numbers_in(child->wait().out).at(0);
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.damage.empty());
  CHECK(trace.count(EventType::end, "step") == static_cast<std::uint64_t>(steps));
}

TEST_CASE("a trace path that ends with a slash is a folder, which is made if need be") {
  const Traced traced;
  const Result result = traced.run({"stuck_and_gone"}, {"TACHO_TRACE=new/deeper/"});
  CHECK(result.err.empty());
  const std::string path = traced.dir / ("new/deeper/tacho_scenarios-" + std::to_string(result.pid) + ".tacho");
  CHECK(LoadedTrace(path).count(EventType::end, "gone") == 1);
}

}  // namespace tacho::test
