// A program's signal handling is the same whether it is traced or not.
#include <glob.h>

#include <csignal>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

std::string installed_library(const char* pattern) {
  glob_t found{};
  std::string path = glob(pattern, 0, nullptr, &found) == 0 ? found.gl_pathv[0] : "";  // NOLINT(concurrency-mt-unsafe)
  globfree(&found);
  if (path.empty()) skip(std::string("needs ") + pattern);
  return path;
}

void require_wrappers() {
  if (kSanitized) skip("a sanitizer's own sigaction() takes the place of Tacho's");
}

}  // namespace

TEST_CASE("a program does not find Tacho's handler, which is there again once a signal has its default back") {
  require_wrappers();
  const Traced traced;
  const Result untraced = traced.run({"inspects_signal_actions"}, {"TACHO_TRACE=0"});
  const Result result = traced.run({"inspects_signal_actions"});
  CHECK(contains(result.out, "own"));
  CHECK(result.out == untraced.out);
  CHECK(result.signal == SIGTERM);
  CHECK(LoadedTrace(traced.path()).ending == "signal");
}

TEST_CASE("Python that starts after the first event gets Ctrl-C") {
  require_wrappers();
  Traced traced;
  const std::string python = installed_library("/usr/lib/*-linux-gnu/libpython3.*.so.1.0");
  CHECK(traced.record({"embeds_python", python}, {"PYTHONHOME=/usr"}).outline() == "+main -main");
  CHECK(traced.last.out == "interrupted\n");
}

TEST_CASE("a JVM that starts after the first event writes its crash log and ends as it does untraced") {
  require_wrappers();
  const Strings scenario = {"embeds_java", installed_library("/usr/lib/jvm/*/lib/server/libjvm.so")};
  const Result untraced = Traced().run(scenario, {"TACHO_TRACE=0"});
  const Traced traced;
  const Result result = traced.run(scenario);
  CHECK(result.signal == untraced.signal);
  CHECK(result.status == untraced.status);
  CHECK(std::filesystem::exists(traced.dir / ("hs_err_pid" + std::to_string(result.pid) + ".log")));
  CHECK(LoadedTrace(traced.path()).ending == "signal");
}

TEST_CASE("a handler on a small signal stack ends by its own signal, and the trace has the call stack") {
  if (kSanitized) skip("a sanitizer needs more stack itself");
  const auto [spare, how] = GENERATE(
      table<std::string, std::string>({{"1024", "segv"}, {"4096", "segv"}, {"9000", "segv"}, {"-1024", "abort"}}));
  CAPTURE(spare, how);
  const Traced traced;
  CHECK(traced.run({"small_signal_stack", spare, how}).signal == SIGABRT);
  const LoadedTrace trace(traced.path());
  CHECK(trace.ending == "signal");
  CHECK(trace.recording.crash.value_or(Crash{}).stack.size() > 2);
  CHECK(traced.buffers.names().empty());
}

TEST_CASE("a handler that jumps off a small signal stack leaves the program's stack in view") {
  require_wrappers();
  CHECK(Traced().record({"jumps_off_small_signal_stack"}).outline() == "!first !recovered");
}

TEST_CASE("a child dies of a SIGTERM that comes right after the fork") {
  require_wrappers();
  CHECK(Traced().record({"terminates_new_children"}).outline() == "!first");
}

TEST_CASE("a fault in a child of vfork leaves its parent's handler in place") {
  require_wrappers();
  CHECK(Traced().run({"crashes_after_child_of_vfork"}).status == 42);
}

TEST_CASE("the writer does not run during the program's crash handler") {
  require_wrappers();
  const Traced traced;
  const Result result = traced.run({"long_crash_report", GENERATE("before", "after")});
  CHECK(result.signal == SIGSEGV);
  CHECK(result.out == "0\n");
  const LoadedTrace trace(traced.path());
  CHECK(trace.count(EventType::end, "report") == 5);
  CHECK(trace.recording.crash.value_or(Crash{}).address == 0x10U);
  CHECK(traced.buffers.names().empty());
}

}  // namespace tacho::test
