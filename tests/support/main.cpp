// Runs Catch2's tests, and tells CTest by the exit status whether they passed, failed or were skipped.
#define CATCH_CONFIG_RUNNER
#include <cstdint>
#include <stdexcept>
#include <string>

#include "tests/support/catch.hpp"

#if __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/reporters/catch_reporter_event_listener.hpp>
#include <catch2/reporters/catch_reporter_registrars.hpp>
using Listener = Catch::EventListenerBase;
#else
using Listener = Catch::TestEventListenerBase;
#endif

namespace {

std::uint64_t skips = 0;
std::uint64_t failures = 0;  // Catch2 counts each skip as one, because skip() throws

struct FailureCounter : Listener {
  using Listener::Listener;
  void testRunEnded(const Catch::TestRunStats& stats) override { failures = stats.totals.assertions.failed; }
};

}  // namespace

CATCH_REGISTER_LISTENER(FailureCounter)

// Catch2 2 has no way to skip a test. An exception ends the test and lets it clean up.
void tacho::test::skip(std::string_view reason) {
  ++skips;
  throw std::runtime_error("skipped: " + std::string(reason));
}

int main(int argc, char** argv) {
  constexpr int kSkipped = 4;  // Catch2 3 registers this status with CTest as a skip, so both versions use it
  if (Catch::Session().run(argc, argv) == 0) return 0;
  return skips > 0 && failures == skips ? kSkipped : 1;
}
