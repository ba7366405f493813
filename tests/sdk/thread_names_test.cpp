// A thread is shown by the last name that the OS had for it.
#include <set>

#include "tests/support/traced.hpp"

namespace tacho::test {

TEST_CASE("a thread's new name is in the trace and in a snapshot, whoever gave it") {
  const Strings settings =
      GENERATE(Strings{}, Strings{"TACHO_COLLECT=none"}, Strings{"TACHO_COLLECT=none", "TACHO_WRITER=none"},
               Strings{"TACHO_COLLECT=none", "TACHO_MODE=ring"});
  const bool from_snapshot = GENERATE(false, true);
  CAPTURE(settings, from_snapshot);
  const Traced traced;
  const std::string snapshot = traced.dir / "snapshot.tacho";
  static_cast<void>(
      traced.run(from_snapshot ? Strings{"threads_renamed", snapshot} : Strings{"threads_renamed"}, settings));

  const LoadedTrace trace(from_snapshot ? snapshot : traced.path());
  std::set<std::string> names;
  for (const Seen& started : trace.all(EventType::instant)) names.insert(trace.thread_names.at(started.thread));
  CHECK(names == std::set<std::string>{"parent-named", "self-named", "still-alive"});
}

}  // namespace tacho::test
