#include <algorithm>
#include <limits>
#include <map>
#include <random>

#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

Json chrome_events(MadeTrace& trace) { return Json::parse(read_file(trace.exported("chrome")))["traceEvents"]; }

// For each interval, the first lane in which it overlaps nothing and touches only what is before it.
std::vector<std::size_t> first_fit(const std::vector<TimeRange>& intervals) {
  std::vector<std::vector<TimeRange>> lanes;
  std::vector<std::size_t> chosen;
  for (const TimeRange& next : intervals) {
    const auto is_clear = [&](const TimeRange& old) { return old.to <= next.from || next.to < old.from; };
    auto lane = std::ranges::find_if(lanes, [&](const auto& each) { return std::ranges::all_of(each, is_clear); });
    if (lane == lanes.end()) lane = lanes.emplace(lane);
    lane->push_back(next);
    chosen.push_back(static_cast<std::size_t>(lane - lanes.begin()));
  }
  return chosen;
}

}  // namespace

TEST_CASE_METHOD(MadeTrace, "export: each span with given times goes on the first track that has room for it") {
  // Spans that are reported as they end may need hundreds of tracks. Those in any order may fit between earlier ones.
  const bool in_order = GENERATE(true, false);
  std::mt19937 random(1);
  const Stream thread = builder.thread(100);
  std::vector<TimeRange> spans;
  for (Nanos time = 10'000; time < 11'500; ++time) {
    const Nanos end = in_order ? time : 1000 + random() % 5000;
    spans.push_back({end - static_cast<Nanos>(random() % (in_order ? 400 : 60)), end});
    const std::vector values = {string_value("track", "gpu"), signed_value("begin", spans.back().from),
                                signed_value("end", end)};
    builder.add(thread, time, {"span", "draw", values});
  }

  std::map<std::string, std::size_t> lanes;
  std::vector<std::size_t> chosen;
  for (const Json& event : chrome_events(*this)) {
    if (event["ph"] == "b") chosen.push_back(lanes.emplace(event["id2"]["local"], lanes.size()).first->second);
  }
  CHECK(chosen == first_fit(spans));
}

TEST_CASE_METHOD(MadeTrace, "export: both ends of a wait for a lock have its name") {
  const Stream thread = builder.thread(100);
  builder.add(thread, 1000, {"lock_wait", "a door with a long name", {unsigned_value("id", 1)}});
  builder.add(thread, 2000, {"lock_acquired", "a door with a long name", {unsigned_value("id", 1)}});
  const Json events = chrome_events(*this);
  for (const char* phase : {"B", "E"})
    CHECK(row_with(events, "ph", phase)["name"] == "wait for a door with a long name");
}

TEST_CASE_METHOD(MadeTrace, "export: folded stacks are in the order in which each first began, on any thread") {
  const Stream first = builder.thread(100);
  const Stream second = builder.thread(101);
  builder.begin(first, 1000, "outer");
  scope(first, 2, 3, "early");
  scope(first, 7, 9, "late");
  builder.end(first, 10'000);
  scope(second, 4, 5, "between");
  CHECK(read_file(exported("folded")) == "outer 6000\nouter;early 1000\nbetween 1000\nouter;late 2000\n");
}

TEST_CASE_METHOD(MadeTrace, "dump: integers of every length are exact") {
  std::vector<Value> values = {signed_value("n", std::numeric_limits<std::int64_t>::min()),
                               unsigned_value("n", std::numeric_limits<std::uint64_t>::max())};
  std::uint64_t power = 1;
  for (int digits = 1; digits <= 20; ++digits, power *= 10) {
    for (const std::uint64_t number : {power - 1, power, power + power / 7}) {
      values.push_back(unsigned_value("n", number));
      values.push_back(signed_value("n", -static_cast<std::int64_t>(number / 2)));
    }
  }
  const Stream thread = builder.thread(100);
  for (const Value& value : values) builder.add(thread, 1000, {"instant", "number", {value}});

  const std::string lines = tacho("dump").out;
  std::size_t at = 0;
  for (const Value& value : values) {
    const std::string digits = value.type == FieldType::signed_integer
                                   ? std::to_string(static_cast<std::int64_t>(value.bits))
                                   : std::to_string(value.bits);
    INFO(digits);
    at = lines.find("{\"n\":" + digits + "}", at + 1);
    REQUIRE(at != std::string::npos);
  }
}

}  // namespace tacho::test
