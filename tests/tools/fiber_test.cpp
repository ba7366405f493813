#include "tests/support/traced.hpp"
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

Json tree_report_of(const Traced& traced) { return json_of(tacho({"report", traced.path(), "--json", "--tree"})); }

// How many scopes ended. Each is required to be the one that the program said it was ending.
std::int64_t matched_ends(const LoadedTrace& trace) {
  std::int64_t ends = 0;
  for (const Seen& event : trace.events) {
    if (event.type == EventType::args) {
      const auto number = static_cast<std::int64_t>(event.arg("ends").bits);
      if ((number == 0 ? "slice" : std::to_string(number)) != event.name)
        FAIL(number << " was taken for " << event.name);
    }
    if (event.type == EventType::end && event.name != "slice" && !event.name.starts_with("tacho:")) ++ends;
  }
  return ends;
}

}  // namespace

TEST_CASE_METHOD(Traced, "a coroutine's scope is one span across threads") {
  const LoadedTrace trace = record({"coroutine_moves", "fiber"});
  CHECK(trace.outline().find("+start +load") != std::string::npos);
  CHECK(trace.all(EventType::begin, "load").at(0).tid != trace.all(EventType::end, "load").at(0).tid);

  const Json report = tree_report_of(*this);
  const Json load = named(report["scopes"], "load");
  check_members(load, R"({"count": 1, "open": 0})");
  const Nanos parked = trace.all(EventType::fiber_enter).at(1).time - trace.all(EventType::fiber_leave).at(0).time +
                       trace.all(EventType::fiber_enter).at(2).time - trace.all(EventType::fiber_leave).at(1).time;
  CHECK(parked >= 30 * kMillisecond);
  CHECK(load["suspended_ns"] == parked);
  CHECK(load["self_ns"] == load["total_ns"].get<Nanos>() - named(report["scopes"], "parse")["total_ns"].get<Nanos>());
  const auto outside_fiber = [&](const char* name) { return named(report["scopes"], name)["self_ns"].get<Nanos>(); };
  const auto total = [&](const char* name) { return named(report["scopes"], name)["total_ns"].get<Nanos>(); };
  CHECK(total("start") + total("worker") - outside_fiber("start") - outside_fiber("worker") == total("load") - parked);
  CHECK(named(report["tree"], "load")["depth"] == 0);
  CHECK(named(report["tree"], "parse")["depth"] == 1);
  CHECK(report["notes"].dump().find("TRACE_FIBER_ENTER") == std::string::npos);

  Json ends = Json::array();
  for (const Json& line : lines_of(tacho({"dump", path()}))) {
    if (line["type"] == "end") ends.push_back(line);
  }
  check_members(named(ends, "load"), R"({"args": {"before": 1, "after": 7}})");
}

TEST_CASE_METHOD(Traced, "without the fiber macros, the trace is usable and says what is wrong") {
  record({"coroutine_moves", "plain"});
  const Result report = tacho({"report", path()});
  CHECK(report.status == 0);
  CHECK(report.out.find("TRACE_FIBER_ENTER") != std::string::npos);
}

TEST_CASE_METHOD(Traced, "Fibers nest, and a destroyed coroutine ends its own scopes") {
  const LoadedTrace trace = record({"coroutines_nest"});
  CHECK(trace.outline() == "+thread +parent +child !back in the parent -parent -child +parked for ever -thread");
  check_members(named(tree_report_of(*this)["scopes"], "parked for ever"), R"({"count": 0, "open": 1})");
}

TEST_CASE_METHOD(Traced, "Fibers whose 128-bit ids have the same halves stay apart") {
  record({"fibers_with_long_ids"});
  check_members(named(tree_report_of(*this)["scopes"], "first"), R"({"count": 1, "open": 0})");
}

TEST_CASE_METHOD(Traced, "Random fibers on four threads end the scopes that they began") {
  const std::string seed = GENERATE("1", "2");
  const LoadedTrace trace = record({"random_fibers", seed, "1000"}, {"TACHO_CATEGORIES=-verbose"});
  const std::vector<std::int64_t> numbers = numbers_in(last.out);
  CHECK(matched_ends(trace) == numbers.at(0) - numbers.at(1));

  std::int64_t open = 0;
  for (const Json& row : Json(json_of(tacho({"report", path(), "--json"}))["scopes"])) {
    open += row["open"].get<std::int64_t>();
    if (row["self_ns"] < 0 || row["suspended_ns"] > row["total_ns"] ||
        (row["running_ns"].is_number() && row["running_ns"] < 0))
      FAIL(row);
  }
  CHECK(open == numbers.at(1));
}

TEST_CASE_METHOD(Traced, "No fiber ends a wrong scope across pauses or dropped events") {
  const bool pauses = GENERATE(true, false);
  const LoadedTrace trace = pauses ? record({"random_fibers", "3", "1000", "pause"}, {"TACHO_CATEGORIES=-verbose"})
                                   : record({"random_fibers", "4", "3000"},
                                            {"TACHO_CATEGORIES=-verbose", "TACHO_OVERFLOW=drop", "TACHO_BUFFER=64K"});
  CHECK(matched_ends(trace) > 0);
  CHECK(tacho({"report", path(), "--by-thread", "--tree"}).status == 0);
}

}  // namespace tacho::test
