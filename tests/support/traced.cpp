#include "tests/support/traced.hpp"

#include <linux/perf_event.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <sstream>

#include "platform/text.hpp"

namespace tacho::test {

Strings Traced::environment(const Strings& settings) const {
  // Unless a test says otherwise, a sanitizer leaves fatal signals to their default.
  const std::string quiet =
      "handle_segv=0:handle_sigbus=0:handle_sigfpe=0:handle_sigill=0:handle_abort=0:handle_sigtrap=0";
  Strings all = {
      "TACHO_TRACE=" + path(), "TACHO_BUFFER_DIR=" + buffers.path(), "ASAN_OPTIONS=" + quiet,
      "UBSAN_OPTIONS=halt_on_error=1:" + quiet,
      "TSAN_OPTIONS=die_after_fork=0:atexit_sleep_ms=0:report_signal_unsafe=0:report_thread_leaks=0:" + quiet};
  all.insert(all.end(), settings.begin(), settings.end());
  return all;
}

std::unique_ptr<Child> Traced::start(const Strings& scenario, const Strings& settings) const {
  Strings command = launcher;
  command.emplace_back(TACHO_SCENARIOS);
  command.insert(command.end(), scenario.begin(), scenario.end());
  return std::make_unique<Child>(command, environment(settings), dir.path());
}

Result Traced::run(const Strings& scenario, const Strings& settings) const { return start(scenario, settings)->wait(); }

LoadedTrace Traced::record(const Strings& scenario, const Strings& settings, bool keep_events) {
  last = run(scenario, settings);
  REQUIRE(last.err == "");  // NOLINT(readability-container-size-empty): a failure shows the text
  REQUIRE(last.signal == 0);
  REQUIRE(last.status == 0);
  REQUIRE(buffers.names().empty());
  LoadedTrace trace(path(), keep_events);
  REQUIRE(trace.damage.empty());
  return trace;
}

std::vector<std::int64_t> numbers_in(const std::string& output) {
  std::istringstream in(output);
  std::vector<std::int64_t> numbers;
  for (std::string word; in >> word;) {
    if (std::int64_t number = 0; parse_number(word, number)) numbers.push_back(number);
  }
  return numbers;
}

void require_perf_events() {
  if (prctl(PR_GET_SECCOMP) != 0) skip("under a seccomp filter, perf events are not used by default");
  perf_event_attr attributes{};
  attributes.size = sizeof attributes;
  attributes.type = PERF_TYPE_SOFTWARE;
  attributes.config = PERF_COUNT_SW_DUMMY;
  attributes.exclude_kernel = 1;
  const auto event = static_cast<int>(syscall(SYS_perf_event_open, &attributes, 0, -1, -1, 0));
  if (event < 0) skip("perf events are refused here");
  close(event);
}

void require_ptrace() {
  const pid_t child = fork();
  if (child == 0) _exit(ptrace(PTRACE_TRACEME, 0, nullptr, nullptr) == 0 ? 0 : 1);
  int status = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  if (status != 0) skip("ptrace is not allowed here");
}

void require_core_files() {
  const TempDir folder;
  run({"sh", "-c", "ulimit -c \"$(ulimit -Hc)\"; kill -ABRT $$"}, {}, folder.path());
  if (folder.names().empty()) skip("this machine writes no cores to the working directory");
}

void require_root() {
  if (geteuid() != 0 || run({"unshare", "--mount", "--pid", "--fork", "true"}).status != 0)
    skip("needs root and namespaces");
}

}  // namespace tacho::test
