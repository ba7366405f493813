// Signals, and programs that have handlers of their own.
#include <csignal>

#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

void check_last_events(const LoadedTrace& trace) {
  CHECK(trace.damage.empty());
  CHECK(trace.count(EventType::end, "child") == 10);
  CHECK(trace.count(EventType::instant, "last") == 1);
  CHECK(trace.count(EventType::begin, "doomed") + trace.count(EventType::begin, "waiting") == 2);
  CHECK(trace.count(EventType::end, "waiting") == 0);
}

void check_same_outcome(const Traced& traced, const Strings& scenario, const Strings& settings = {}) {
  Strings off = settings;
  off.emplace_back("TACHO_TRACE=0");
  const Result untraced = traced.run(scenario, off);
  const Result result = traced.run(scenario, settings);
  CHECK(result.status == untraced.status);
  CHECK(result.signal == untraced.signal);
  CHECK(result.out == untraced.out);
}

}  // namespace

TEST_CASE("a fatal signal leaves a finished trace, and kills as it would have") {
  const int signal =
      GENERATE(SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT, SIGTRAP, SIGSYS, SIGINT, SIGTERM, SIGHUP, SIGQUIT);
  const std::string setting = GENERATE("TACHO_MODE=stream", "TACHO_MODE=ring", "TACHO_WRITER=none");
  CAPTURE(signal, setting);
  const Traced traced;
  const Result result = traced.run({"dies", std::to_string(signal)}, {setting});
  CHECK(result.signal == signal);
  CHECK(traced.buffers.names().empty());

  const LoadedTrace trace(traced.path());
  check_last_events(trace);
  CHECK(trace.ending == "signal");
  const Crash crash = trace.recording.crash.value_or(Crash{});
  CHECK(crash.signal == signal);
  CHECK(crash.tid == static_cast<std::uint32_t>(result.pid));
  CHECK(!crash.address);
  CHECK(trace.all(EventType::crash).size() == 1);
}

TEST_CASE("a fault's address and stack are kept, and info names the function") {
  const auto [how, address, function] = GENERATE(table<std::string, std::uint64_t, std::string>(
      {{"segv", 0x10, "write_to_bad_address"}, {"wild", 0x20, "call_bad_address"}}));
  const Traced traced;
  CHECK(traced.run({"dies", how}).signal == SIGSEGV);
  CHECK(LoadedTrace(traced.path()).recording.crash.value_or(Crash{}).address == address);
  const Result info = tacho({"info", traced.path()});
  CHECK(contains(info.out, function));
  CHECK(contains(info.out, "doomed"));
  CHECK(contains(info.out, "sleeper"));
}

TEST_CASE("a crash in malloc, a stack overflow, an uncaught exception or two crashes at once leave a whole trace") {
  const std::string how = GENERATE("malloc", "overflow", "thread overflow", "throw", "abort", "twice", "sigsuspend");
  const std::string setting = GENERATE("TACHO_WRITER=thread", "TACHO_WRITER=none");
  if (kSanitized && (how == "malloc" || how.ends_with("overflow"))) return;  // a sanitizer has its own heap and stacks
  if (kThreadSanitizer && how == "sigsuspend") return;  // it calls the handler itself, with a copy of the context
  CAPTURE(how, setting);
  const Traced traced;
  check_same_outcome(traced, {"dies", how}, {setting});
  const LoadedTrace trace(traced.path(), false);
  check_last_events(trace);
  CHECK(trace.ending == "signal");
  CHECK(trace.recording.crash.value_or(Crash{}).stack.size() > 2);
  if (how.ends_with("overflow")) CHECK(trace.count(EventType::begin, "recurse") > 1000);
  if (how == "twice") CHECK(trace.count(EventType::begin, "racer") == 2);
  // An overflow inside the library may leave it a lock short of finishing the file. Its events are read all the same.
  if (!how.ends_with("overflow")) CHECK(traced.buffers.names().empty());
}

TEST_CASE("the program's own crash handler runs, installed before or after ours") {
  const std::string when = GENERATE("before", "after");
  const std::string style = GENERATE("exits", "returns", "raises", "chains");
  CAPTURE(when, style);
  if (kThreadSanitizer) skip("ThreadSanitizer stands between the kernel and every handler");
  const Traced traced;
  check_same_outcome(traced, {"has_crash_handler", when, style});
  const LoadedTrace trace(traced.path());
  check_last_events(trace);
  // A sanitizer's own sigaction() hides a later handler from Tacho.
  const bool ours_ran = !kSanitized || when == "before" || style == "chains";
  CHECK(trace.ending == (ours_ran ? "signal" : "killed"));
  if (ours_ran) CHECK(trace.recording.crash.value_or(Crash{}).address == 0x10U);
  if (ours_ran && style != "exits") CHECK(traced.buffers.names().empty());
}

TEST_CASE("AddressSanitizer reports a crash as it does untraced") {
  if (!kAddressSanitizer) skip("needs a build with AddressSanitizer");
  const Traced traced;
  const Result result = traced.run({"dies", "segv"}, {"ASAN_OPTIONS=exitcode=9", "UBSAN_OPTIONS="});
  CHECK(result.status == 9);
  CHECK(contains(result.err, "write_to_bad_address"));
  const LoadedTrace trace(traced.path());
  check_last_events(trace);
  CHECK(trace.ending == "signal");
}

TEST_CASE("1,000 faults that the program recovers from are no crash") {
  const std::string style = GENERATE("returns", "jumps");
  CAPTURE(style);
  const LoadedTrace trace = Traced().record({"guard_pages", style});
  CHECK(trace.count(EventType::end, "touch") == 1000);
  CHECK(trace.ending == "exit");
  CHECK(!trace.recording.crash);

  const Traced killed;
  CHECK(killed.run({"guard_pages", style, "9"}).signal == SIGKILL);
  CHECK(LoadedTrace(killed.path()).ending == "killed");
}

TEST_CASE("a program that handles SIGTERM goes on") {
  const LoadedTrace trace = Traced().record({"handles_term", GENERATE("before", "after")});
  CHECK(trace.outline().ends_with("!ready !shut down"));
  CHECK(trace.ending == "exit");
}

TEST_CASE("exit() inside a scope leaves it open") {
  const Traced traced;
  CHECK(traced.run({"dies", "exit"}).status == 3);
  const LoadedTrace trace(traced.path());
  check_last_events(trace);
  CHECK(trace.count(EventType::end, "doomed") == 0);
  CHECK(trace.ending == "exit");
}

}  // namespace tacho::test
