// What the macros and functions put into a trace.
#include <bit>
#include <cmath>
#include <nlohmann/json.hpp>

#include "formats/read/trace_reader.hpp"
#include "tests/support/traced.hpp"

namespace tacho::test {

using Metadata = std::vector<std::pair<std::string, std::string>>;

TEST_CASE("each kind of event comes back, on either clock, with or without a writer thread") {
  const std::string setting = GENERATE("TACHO_CLOCK=tsc", "TACHO_CLOCK=os", "TACHO_WRITER=none", "TACHO_WRITER=cpus:0",
                                       "TACHO_MODE=ring", "TACHO_COLLECT=none+count:cpu-time", "TACHO_BUFFER=64K");
  CAPTURE(setting);
  Traced traced;
  const LoadedTrace trace = traced.record({"vocabulary"}, {setting, "TACHO_METADATA=build=env, region = eu"});

  CHECK(trace.outline() ==
        "|main +frame +update_world -update_world +recv @recv !hit #entities #heap -recv -frame +parse -parse |main "
        "!before its name");
  CHECK(trace.all(EventType::begin, "recv").at(0).category == "net");
  CHECK(trace.all(EventType::args).at(0).args == std::vector{signed_value("status", 503)});
  CHECK(trace.all(EventType::counter).at(0).args == std::vector{signed_value("value", -3)});
  CHECK(trace.all(EventType::counter).at(1).args == std::vector{real_value("value", 1.5)});
  CHECK(trace.thread_names.at(trace.all(EventType::frame).at(0).thread) == "the main thread, by a long name");
  CHECK(trace.thread_names.at(trace.all(EventType::instant).at(1).thread) == "named by os");
  CHECK(trace.recording.metadata == Metadata{{"region", "eu"}, {"build", "late"}});
  CHECK(trace.recording.pid == static_cast<std::uint32_t>(traced.last.pid));
  CHECK(trace.ending == "exit");
}

TEST_CASE("a site keeps its file, line, function and unit") {
  Traced traced;
  traced.record({"vocabulary"});
  Trace opened(traced.path());
  TraceReader reader(opened);
  const Event* event = reader.next();
  while (event != nullptr && opened.name(event->name) != "heap") event = reader.next();
  REQUIRE(event != nullptr);
  CHECK(event->site->file.ends_with("vocabulary_scenarios.cpp"));
  CHECK(event->site->function == "vocabulary_main");
  CHECK(event->site->line > 20);
  CHECK(event->site->unit == "B");
}

TEST_CASE("arguments keep their types and their bytes, and long strings are cut and marked") {
  Traced traced;
  const std::vector<Seen> instants = traced.record({"arguments"}).all(EventType::instant);
  const std::string id = std::string("\2\0\0\0\0\0\0\0\1\0\0\0\0\0\0\0", 16);
  CHECK(instants.at(0).args ==
        std::vector<Value>{
            signed_value("min", INT64_MIN),
            unsigned_value("max", UINT64_MAX),
            {"float", FieldType::single, std::bit_cast<std::uint64_t>(double{0.1F}), ""},
            real_value("nan", std::nan("")),
            bool_value("bool", true),
            signed_value("enum", -2),
            signed_value("atomic", 7),
            {"pointer", FieldType::pointer, static_cast<std::uint64_t>(numbers_in(traced.last.out).at(0)), ""}});
  CHECK(instants.at(1).args == std::vector<Value>{{"id", FieldType::id128, 0, id},
                                                  string_value("c", "literal"),
                                                  string_value("std", {"a\0b", 3}),
                                                  string_value("view", "view"),
                                                  string_value("null", ""),
                                                  string_value("path", "/a/b"),
                                                  string_value("array", "abc"),
                                                  string_value("empty", "")});

  Trace opened(traced.path());
  TraceReader reader(opened);
  std::string marked;
  while (const Event* event = reader.next()) {
    for (const Argument& argument : event->args) {
      if (argument.cut || argument.null) marked.append(argument.key).append(";");
      if (argument.key == "whole" || argument.cut)
        CHECK((argument.bytes == opened.name(event->name) && argument.bytes.size() == 65536));
    }
  }
  CHECK(marked == "null;cut;cut c;");
}

TEST_CASE("a name or key that is not spelled as a literal is read each time") {
  const LoadedTrace trace = Traced().record({"changing_names"});
  CHECK(trace.outline() == "!a !yes +temporary a #a -temporary a !b !not +temporary b #b -temporary b");
  CHECK(trace.all(EventType::instant, "not").at(0).args ==
        std::vector{unsigned_value("k1", 5), signed_value("pair", 1000)});
}

TEST_CASE("C has the macros, and sites made at run time") {
  const LoadedTrace trace = Traced().record({"from_c"});
  CHECK(trace.outline() ==
        "+record_from_c +parse @parse !dynamic -parse #memory |main +spawn -spawn +greet -greet #heap -record_from_c");
  CHECK(trace.all(EventType::begin, "parse").at(0).args ==
        std::vector{unsigned_value("bytes", 7), signed_value("delta", -1), real_value("ratio", 0.5),
                    string_value("name", "dynamic")});
  CHECK(trace.all(EventType::args).at(0).args == std::vector{bool_value("ok", true)});
  CHECK(trace.all(EventType::begin, "spawn").at(0).args == std::vector{signed_value("count", 3)});
  CHECK(trace.all(EventType::begin, "greet").at(0).args == std::vector{string_value("who", "world")});
  CHECK(trace.all(EventType::counter, "heap").at(0).args == std::vector{real_value("value", 2.5)});
}

TEST_CASE("a filtered scope takes its end and its arguments with it, and evaluates nothing") {
  const auto [categories, outline, evaluated] = GENERATE(table<std::string, std::string, int>({
      {"", "+outer +detail @detail +sky +cloud -cloud -sky -detail !plain @outer -outer", 1},
      {"*,-verbose", "+outer +sky -sky !plain @outer -outer", 0},
      {"-Verbose", "+outer +sky -sky !plain @outer -outer", 0},
      {" NET , render.* ", "+outer +sky -sky @outer -outer", 0},
      {"default", "!plain", 0},
  }));
  Traced traced;
  CHECK(traced.record({"categories"}, {"TACHO_CATEGORIES=" + categories}).outline() == outline);
  CHECK(numbers_in(traced.last.out).at(0) == evaluated);
}

TEST_CASE("arguments are evaluated once while recording, and not at all otherwise") {
  const Traced traced;
  for (const std::string off : {"TACHO_TRACE=", "TACHO_TRACE=0", "TACHO_TRACE= off "}) {
    CHECK(traced.run({"count_evaluations"}, {off}).out == "0\n");
    CHECK(traced.dir.names().empty());
  }
  CHECK(traced.run({"count_evaluations"}, {"TACHO_PAUSED=1"}).out == "0\n");
  CHECK(traced.run({"count_evaluations"}).out == "3\n");
}

TEST_CASE("a scope that spans a pause keeps its end, and one that begins in a pause has none") {
  Traced traced;
  CHECK(traced.record({"pausing"}).outline() == "|main +first !resumed |main -first");
  const std::string report = tacho({"report", traced.path(), "--json"}).out;
  CHECK(nlohmann::json::parse(report).at("frames").at(0).at("count") == 0);
  CHECK(Traced().record({"pausing"}, {"TACHO_PAUSED=yes"}).outline() == "!resumed |main");
}

TEST_CASE("start reports why it fails, and stop leaves open scopes open") {
  Traced traced;
  const LoadedTrace trace = traced.record({"explicit_start"}, {"TACHO_TRACE="});
  CHECK(trace.outline() == "+left open !inside");
  CHECK(trace.recording.metadata == Metadata{{"from", "options"}});
  CHECK(trace.recording.ending_detail == "stop");
  CHECK(contains(traced.last.out, "missing/folder.tacho': No such file or directory"));
  CHECK(contains(traced.last.out, "TACHO_BUFFER accepts a size"));
  CHECK(contains(traced.last.out, "is under way"));
}

TEST_CASE("100,000 sites and 1,000,000 run-time names all come back") {
  constexpr int kSites = kSanitized ? 10'000 : 100'000;
  const LoadedTrace trace = Traced().record({"many_names", std::to_string(kSites)}, {}, false);
  int found = 0;
  for (int i = 0; i < kSites; ++i) found += static_cast<int>(trace.count(EventType::end, "site " + std::to_string(i)));
  for (int i = 0; i < 10 * kSites; ++i)
    found += static_cast<int>(trace.count(EventType::end, "name " + std::to_string(i)));
  CHECK(found == 11 * kSites);
  CHECK(trace.program_events == 22 * kSites);
}

TEST_CASE("scopes nest 100,000 deep, and past what the buffer allows they are counted as lost") {
  const LoadedTrace roomy = Traced().record({"deep", "100000"}, {}, false);
  CHECK(roomy.count(EventType::end, "level") == 100'000);
  CHECK(roomy.lost == 0);

  const LoadedTrace small = Traced().record({"deep", "100000"}, {"TACHO_BUFFER=1M"}, false);
  CHECK(small.count(EventType::end, "level") == small.count(EventType::begin, "level"));
  CHECK(small.count(EventType::end, "level") > 1000);
  CHECK(small.program_events + small.lost == 200'000);
}

}  // namespace tacho::test
