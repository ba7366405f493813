#include <set>

#include "tests/support/traced.hpp"

namespace tacho::test {

TEST_CASE("a module that is in the stacks of both samples and stalls has one record") {
  if (kThreadSanitizer) skip("ThreadSanitizer replaces the C library's waits");
  const LoadedTrace trace = Traced().record({"run_and_sleep"}, {"TACHO_COLLECT=PROFILE"});
  REQUIRE(trace.source("STALLS").available);
  REQUIRE(!trace.recording.modules.empty());
  std::set<std::uint64_t> addresses;
  for (const LoadedModule& module : trace.recording.modules) {
    INFO(module.path);
    CHECK(addresses.insert(module.begin).second);
  }
}

}  // namespace tacho::test
