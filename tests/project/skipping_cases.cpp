// Test cases that pass, skip and fail on purpose, for skips_test.sh.
#include "tests/support/catch.hpp"

namespace tacho::test {

TEST_CASE("passes") { SUCCEED(); }

TEST_CASE("skips") { skip("on purpose"); }

TEST_CASE("skips for each value") { skip(GENERATE("one", "another")); }

TEST_CASE("fails and then skips") {
  FAIL_CHECK("on purpose");
  skip("on purpose");
}

TEST_CASE("fails for one value and skips for another") {
  if (GENERATE(true, false)) FAIL("on purpose");
  skip("on purpose");
}

// Catch2's own exit status is the number of failures, and 4 means a skip to CTest.
TEST_CASE("fails four times") {
  for (int failures = 0; failures < 4; ++failures) FAIL_CHECK("on purpose");
}

}  // namespace tacho::test
