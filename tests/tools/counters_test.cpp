// The report's figures of counters that this machine may lack, from made-up readings.
#include "tests/tools/fixture.hpp"

namespace tacho::test {
namespace {

class CountedTrace : public MadeTrace {
 public:
  void count(const Strings& counters) {
    counters_ = counters;
    for (const std::string& counter : counters) builder.about({"source", "count:" + counter, "1", ""});
  }

  void counted(const std::string& name, Nanos duration, const std::vector<std::uint64_t>& gains,
               std::uint64_t missing = 0, std::uint64_t estimated = 0) {
    builder.begin(thread_, ++now_, name);
    now_ += duration;
    std::vector<Value> values;
    values.reserve(gains.size() + 2);
    for (const std::uint64_t gain : gains) values.push_back(unsigned_value(counters_[values.size()], gain));
    values.insert(values.end(), {unsigned_value("#missing", missing), unsigned_value("#estimated", estimated)});
    builder.add(thread_, now_, {"reading", "", values});
    builder.end(thread_, now_);
  }

  void uncounted(const std::string& name, Nanos duration) {
    builder.begin(thread_, ++now_, name);
    builder.end(thread_, now_ += duration);
  }

  Strings order_by(const std::string& key) {
    Strings names;
    const Json all = report({"--sort", key});
    for (const Json& row : all["scopes"]) names.push_back(row["name"]);
    return names;
  }

 private:
  Stream thread_ = builder.thread(7, "main");
  Nanos now_ = 0;
  Strings counters_;
};

TEST_CASE_METHOD(CountedTrace, "report gives totals, figures per call and ratios, and sorts by each") {
  count({"cycles", "instructions", "cache-references", "cache-misses"});
  builder.about({"source", "count:split-lock", "0", "no code is known"});
  counted("hostile", 100, {4000, 1000, 500, 400});
  for (int call = 0; call < 10; ++call) counted("frequent", 100, {1000, 3000, 1000, 50});
  counted("idle", 5000, {0, 0, 0, 0});
  uncounted("not picked", 9000);

  const Json rows = report()["scopes"];
  check_members(named(rows, "frequent"), R"({
      "counters": {"cycles": 10000, "instructions": 30000, "cache-references": 10000, "cache-misses": 500,
                   "split-lock": null},
      "per_call": {"cycles": 1000.0, "instructions": 3000.0, "cache-references": 1000.0, "cache-misses": 50.0,
                   "split-lock": null},
      "estimated_counters": [], "counter_reasons": {"split-lock": "no code is known"}})");
  check_members(named(rows, "hostile"), R"({"ratios": {"ipc": 0.25, "cache-miss-rate": 0.8, "cache-mpki": 400.0}})");
  for (const char* name : {"idle", "not picked"})
    check_members(named(rows, name), R"({"ratios": {"ipc": null, "cache-miss-rate": null, "cache-mpki": null}})");

  CHECK(order_by("CacheMisses") == Strings{"frequent", "hostile", "idle", "not picked"});
  CHECK(order_by("count:cache-misses/call") == Strings{"hostile", "frequent", "idle", "not picked"});
  CHECK(order_by("IPC") == Strings{"frequent", "hostile", "not picked", "idle"});
  CHECK(order_by("cache-miss-rate").front() == "hostile");
  CHECK(order_by("split-lock") == order_by("total"));
  CHECK(contains(tacho("report", {"--sort", "branch-miss-rate"}).err, "cycles/call"));
  const std::string text = tacho("report").out;
  for (const char* part : {"ipc", "0.25", "80.00%", "30,000", "no code is known"}) CHECK(contains(text, part));
}

TEST_CASE_METHOD(CountedTrace, "report: a count that was multiplexed is an estimate, and a missing one is null") {
  count({"cycles", "instructions"});
  counted("shared", 100, {200, 100}, 0, 2);
  counted("shared", 300, {600, 0}, 2, 2);
  counted("starved", 100, {200, 0}, 2, 2);
  counted("strayed", 100, {200, 70});
  counted("strayed", 100, {200, 0}, 2, 0);

  const Json rows = report()["scopes"];
  check_members(named(rows, "shared"), R"({"counters": {"cycles": 800, "instructions": 400}, "ratios": {"ipc": 0.5},
      "counted": {"cycles": 2, "instructions": 1}, "estimated_counters": ["instructions", "ipc"]})");
  check_members(named(rows, "starved"), R"({"counters": {"cycles": 200, "instructions": null}})");
  check_members(named(rows, "strayed"), R"({"counters": {"cycles": 400, "instructions": null}, "ratios": {"ipc": null},
      "per_call": {"cycles": 200.0, "instructions": 70.0}})");
  CHECK(contains(named(rows, "starved")["counter_reasons"]["instructions"].dump(), "other counters had the PMU"));
  CHECK(contains(named(rows, "strayed")["counter_reasons"]["instructions"].dump(), "kind of core"));
  const std::string text = tacho("report").out;
  for (const char* part : {"~400", "~0.50", ">70", "lower bound"}) CHECK(contains(text, part));

  const std::vector<Json> events = lines_of(tacho("dump"));
  check_members(row_with(events, "type", "reading"), R"({"estimated": ["instructions"]})");
  CHECK(contains(tacho("dump").out, R"("args":{"cycles":600,"instructions":null})"));
}

}  // namespace
}  // namespace tacho::test
