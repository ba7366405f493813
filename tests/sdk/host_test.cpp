// The library fits in with a program's own limits, defaults and handlers.
#include "tests/support/traced.hpp"

namespace tacho::test {

TEST_CASE("a warning raises no signal where standard error is a file at RLIMIT_FSIZE") {
  const Result result = Traced().run({"file_size_limit", "0", "work", "1", "10"});
  CHECK(result.signal == 0);
  CHECK(result.status == 0);
}

TEST_CASE("the writer has a stack of its own size, whatever the program's threads get") {
  if (kThreadSanitizer) skip("ThreadSanitizer has a thread of its own, which would get the tiny stack");
  CHECK(Traced().record({"tiny_detached_threads"}).outline() == "!first");
}

TEST_CASE("a child's fork handler may be the first to use the library") {
  if (kSanitized) skip("a sanitizer is not ready for a new thread inside fork()");
  const LoadedTrace trace = Traced().record({"first_event_in_child_handler"});
  CHECK(trace.outline() == "!handler !child");
  CHECK(trace.recording.metadata.size() == 1);
}

TEST_CASE("the counters of threads that end unannounced leave no descriptors behind") {
  if (kSanitized) skip("a sanitizer has let go of a thread before its last destructor");
  require_perf_events();
  Traced traced;
  const LoadedTrace trace = traced.record({"unannounced_threads", "20"}, {"TACHO_COLLECT=none+count:page-faults:u"});
  CHECK(trace.count(EventType::end, "late") == 20);
  // The last thread's waits for the next to open any.
  CHECK(traced.last.out == "1\n");
}

}  // namespace tacho::test
