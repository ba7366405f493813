#include <bit>
#include <cmath>

#include "tests/tools/fixture.hpp"

namespace tacho::test {

TEST_CASE_METHOD(MadeTrace, "dump: each type has its fields") {
  const Stream main = builder.thread(7, "main");
  builder.add(main, 1000, {"begin", "load", {string_value("path", "a")}, "io"});
  builder.add(main, 2000, {"args", "", {signed_value("status", 200), bool_value("cached", true)}});
  scope(main, 3, 4, "inner");
  builder.add(main, 5000, {"args", "", {signed_value("status", 503)}});
  builder.end(main, 6000);
  scope(main, 7, 8, "next");
  builder.add(main, 9000, {"counter", "heap", {real_value("value", 1.5)}, "", "MB"});
  builder.add(main, 9000, {"lost", "", {unsigned_value("count", 12)}});
  known(1, 30);
  preempted(7, 20, 3);
  runs(7, 25, 2, 1);

  const Json events = lines_of(tacho("dump"));
  check_members(row_with(events, "ts", 6000), R"({"type":"end","name":"load","cat":"io","depth":0,"dur":5000,"pid":100,
                                                  "tid":7,"args":{"status":503,"cached":true}})");
  check_members(named(events, "load"), R"({"type":"begin","ts":1000,"depth":0,"args":{"path":"a"}})");
  check_members(row_with(events, "ts", 5000), R"({"type":"args","name":"load","args":{"status":503}})");
  CHECK_FALSE(row_with(events, "ts", 4000).contains("args"));
  CHECK_FALSE(row_with(events, "ts", 8000).contains("args"));
  check_members(named(events, "heap"), R"({"type":"counter","value":1.5,"unit":"MB"})");
  check_members(row_with(events, "type", "lost"), R"({"count":12})");
  check_members(row_with(events, "type", "switch_out"), R"({"tid":7,"cpu":3,"preempted":true})");
  check_members(row_with(events, "type", "switch_in"), R"({"tid":7,"cpu":1,"waited_ns":2000})");
  check_members(row_with(events, "type", "switches_known"), R"({"until":30000})");
}

TEST_CASE_METHOD(MadeTrace, "dump: values survive JSON") {
  std::string id(16, '\0');
  id.front() = '\x01';
  id.back() = '\xab';
  builder.add(builder.thread(1), 5,
              {"instant",
               "values",
               {unsigned_value("u", UINT64_MAX), signed_value("i", INT64_MIN), real_value("nan", NAN),
                real_value("inf", -INFINITY), real_value("zero", -0.0), string_value("bad", "a\xff\"\\\n"),
                Value{"f", FieldType::single, std::bit_cast<std::uint64_t>(double{0.1F}), ""},
                Value{"p", FieldType::pointer, 0xdead, ""}, Value{"id", FieldType::id128, 0, id}}});
  check_members(named(lines_of(tacho("dump")), "values")["args"],
                R"({"u":18446744073709551615,"i":-9223372036854775808,"nan":"NaN","inf":"-Infinity","zero":-0.0,
                    "bad":"a\ufffd\"\\\n","f":0.1,"p":"0xdead","id":"0xab000000000000000000000000000001"})");
}

TEST_CASE_METHOD(MadeTrace, "info: says what was recorded and what is missing") {
  builder.about({"metadata", "build", "abc"});
  builder.about({"source", "CSWITCH", "0", "it was refused"});
  builder.about({"note", "Mind this."});
  const Stream main = builder.thread(7, "main");
  builder.begin(main, 1000, "request", {unsigned_value("id", 4)});
  builder.add(main, 1000, {"args", "", {string_value("user", "ada")}});
  for (Nanos i = 1; i <= 10; ++i) scope(main, 2 * i, 2 * i + 1, "step " + std::to_string(i));

  const Json info = json_of(tacho("info", {"--json", "--last", "3"}));
  check_members(info, R"({"pid":100,"ending":"exit","signal":null,"lost":0,"events":22,"metadata":{"build":"abc"},
                          "damage":[],"sources":[{"name":"CSWITCH","available":false,"reason":"it was refused"}]})");
  const Json thread = named(info["threads"], "main");
  check_members(thread["open"][0], R"({"name":"request","ts":1000,"args":{"id":4,"user":"ada"}})");
  REQUIRE(thread["last_events"].size() == 3);
  check_members(thread["last_events"][0], R"({"type":"end","name":"step 9"})");
  check_members(thread["last_events"][2], R"({"type":"end","name":"step 10"})");
  const std::string text = tacho("info").out;
  for (const char* part : {"build = abc", "it was refused", "Mind this.", R"(request  id=4 user="ada")"}) {
    CHECK(contains(text, part));
  }
}

}  // namespace tacho::test
