// The costs that repeat from run to run. Times are for bench/.
#include "tests/support/traced.hpp"

namespace tacho::test {
namespace {

void require_optimised_build() {
  if (kSanitized || std::string_view(TACHO_BUILD_TYPE) != "Release") skip("needs a release build");
}

std::uint64_t finished_scopes(const LoadedTrace& trace) {
  std::uint64_t scopes = 0;
  for (const auto& [key, count] : trace.counts)
    scopes += key.first == EventType::end && !key.second.starts_with("tacho:") ? count : 0;
  return scopes;
}

}  // namespace

TEST_CASE("a scope takes few instructions") {
#ifndef __x86_64__
  skip("the limits are for x86-64");
#endif
  require_optimised_build();
  require_ptrace();
  const Traced traced;
  const std::vector<std::int64_t> recorded =
      numbers_in(traced.run({"instructions"}, {"TACHO_CLOCK=tsc", "TACHO_COLLECT=none"}).out);
  REQUIRE(recorded.size() == 2);
  CHECK(recorded.at(0) <= 135);
  CHECK(recorded.at(1) <= 195);
  const Strings counting_others = {"TACHO_CLOCK=tsc", "TACHO_COLLECT=none,count:cpu-time", "TACHO_COUNTED=another"};
  CHECK(numbers_in(traced.run({"instructions"}, counting_others).out) == recorded);
  CHECK(numbers_in(traced.run({"instructions"}, {"TACHO_TRACE=0"}).out).at(0) <= 10);
}

TEST_CASE("a scope of the server workload takes under 3 bytes") {
  require_optimised_build();
  const Traced traced;
  const Result result = run({TACHO_PROGRAMS "/server", "500000"}, traced.environment({"TACHO_COLLECT=none"}));
  const std::uint64_t scopes = finished_scopes(LoadedTrace(traced.path(), false));
  CHECK(scopes == static_cast<std::uint64_t>(numbers_in(result.out).at(0)));
  CHECK(std::filesystem::file_size(traced.path()) < 3 * scopes);
}

TEST_CASE("a ring of 8 MiB holds two million scopes of the server workload") {
  require_optimised_build();
  const Traced traced;
  REQUIRE(
      run({TACHO_PROGRAMS "/server", "5000000"}, traced.environment({"TACHO_MODE=ring", "TACHO_BUFFER=8M"})).status ==
      0);
  const LoadedTrace trace(traced.path(), false);
  CHECK(trace.lost == 0);
  CHECK(finished_scopes(trace) >= 2'000'000);
}

}  // namespace tacho::test
