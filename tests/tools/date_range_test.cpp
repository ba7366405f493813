// --from and --to as a date and time.
#include "formats/read/wall_clock.hpp"
#include "tests/tools/gates.hpp"

namespace tacho::test {

TEST_CASE("report --from takes a date and time in the forms that logs write") {
  // In a made-up trace the wall clock is the trace's clock. A scope begins every 100 ms from 2027-01-02T12:31:30Z.
  const TempDir folder;
  Sequence run;
  run.now = 1'798'893'090 * kSecond;
  run.builder.about({"start", std::to_string(run.now), std::to_string(run.now)});
  const std::string path = run.scopes("tick", 20, 100 * kMillisecond).save(folder / "t.tacho");
  for (const auto& [typed, count] : std::vector<std::pair<std::string, int>>{{"2027-01-02T12:31:31Z", 10},
                                                                             {"2027-01-02T12:31:31.000000001Z", 9},
                                                                             {"2027-01-02 13:31:31,5 +01:00", 5},
                                                                             {"2027-01-02T07:01:31-0530", 10},
                                                                             {"2027-01-02 14:31:31.2", 8},
                                                                             {"2027/01/02 14:31:31", 10},
                                                                             {"14:31:31.5", 5},
                                                                             {"12:31:31Z", 10},
                                                                             {"1798893091.7", 3},
                                                                             {"1798893091", 10},
                                                                             {"1798893091500", 5},
                                                                             {"[02/Jan/2027:12:31:31 +0000]", 10},
                                                                             {"02 Jan 2027 14:31:31.900", 1},
                                                                             {"Jan  2 14:31:31", 10}}) {
    CAPTURE(typed);
    CHECK(json_of(tacho({"report", path, "--json", "--from", typed}, {"TZ=EET-2"}))["scopes"][0]["count"] == count);
  }
  for (const char* wrong : {"2027-02-30T12:00:00Z", "25:00:00", "2027-01-02", "12:31:31 +99:00"})
    CHECK(contains(tacho({"report", path, "--from", wrong}).err, "is not a time"));
  CHECK(
      contains(tacho({"report", path, "--from", "2027-01-03T00:00Z"}).err, "runs from 2027-01-02T12:31:30.000000000Z"));
}

TEST_CASE("wall time follows a clock that is slewed and set") {
  const auto at = [](Nanos time, Nanos wall) { return Anchor{{}, time * kSecond, wall}; };
  const Nanos slewed = 101 * kSecond + 400'000;
  const WallClock clock(
      {at(1, 100 * kSecond), at(2, slewed), at(3, 500 * kSecond), at(4, 50 * kSecond), at(9, 55 * kSecond)});
  for (const auto& [time, wall] : std::vector<std::pair<Nanos, Nanos>>{{3 * kSecond / 2, 201 * kSecond / 2 + 200'000},
                                                                       {5 * kSecond / 2, slewed + kSecond / 2},
                                                                       {3 * kSecond + 7, 500 * kSecond + 7},
                                                                       {5 * kSecond, 51 * kSecond},
                                                                       {10 * kSecond, 56 * kSecond}}) {
    CHECK(clock.wall_time_of(time) == wall);
    CHECK(clock.trace_time_of(wall) == time);
  }
  CHECK(clock.trace_time_of(300 * kSecond) == 3 * kSecond);
}

}  // namespace tacho::test
