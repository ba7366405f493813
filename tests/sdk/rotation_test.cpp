// A stream that starts new files, beside other processes with the same TACHO_TRACE.
#include <filesystem>

#include "tests/support/traced.hpp"

namespace tacho::test {

TEST_CASE("a stream goes on rotating when a newcomer has taken its name") {
  const bool newcomer_lives = GENERATE(false, true);
  CAPTURE(newcomer_lives);
  const Traced traced;
  const Strings capped = {"TACHO_MAX_SIZE=1M"};
  const auto first = traced.start({"starts_and_waits", "wraps", "100000"}, capped);
  first->await_output("started");
  std::filesystem::rename(traced.path(), traced.dir / "tidied away");
  const auto newcomer = traced.start({"starts_and_waits", "wraps", "1"}, capped);
  newcomer->await_output("started");
  if (!newcomer_lives) CHECK(newcomer->wait().status == 0);

  const std::string pid = std::to_string(first->pid());
  CHECK(first->wait().err.empty());
  const LoadedTrace last(newcomer_lives ? traced.dir / ("out.pid-" + pid + ".tacho") : traced.path(), false);
  CHECK(std::to_string(last.recording.pid) == pid);
  CHECK(last.ending == "exit");
  CHECK(last.recording.lost == 0);
  if (!newcomer_lives) return;
  CHECK(newcomer->wait().err.empty());
  CHECK(LoadedTrace(traced.path()).count(EventType::begin, "noise") == 1);
}

}  // namespace tacho::test
