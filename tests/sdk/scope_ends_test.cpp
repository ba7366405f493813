// An end belongs to the scope that it was written for, whatever other ends and begins have been skipped.
#include <filesystem>

#include "tests/support/traced.hpp"

namespace tacho::test {

TEST_CASE("a skipped or surplus end leaves the scopes around it whole") {
  const auto [way, categories, inside] = GENERATE(table<std::string, std::string, std::string>({
      {"begin_left_open", "", "+middle +open +inner ?inner ?open -middle"},
      {"begin_left_open", "-script", "+middle +open ?open -middle"},
      {"begin_left_open", "-middle", "+open +inner ?inner ?open"},
      {"surplus_end", "", "+middle !inside -middle"},
      {"surplus_end", "-middle", "!inside"},
      {"begin_and_end_in_callees", "", "+manual +block -block -manual"},
      {"left_open_in_pause", "", "+middle +open ?open -middle"},
      {"left_open_in_fiber", "", "+middle +open +inner ?inner ?open -middle !inside"},
      {"left_open_across_turns", "", "+task +middle +first +second +third ?third ?second ?first -middle !inside -task"},
      {"left_open_across_turns", "-middle", "+task +first +second +third ?third ?second ?first !inside -task"},
      {"surplus_end_across_turns", "", "+task +manual -manual !inside -task"},
      {"fiber_entered_in_scope", "", "+switch -switch +task -task"},
      {"longjmp", "", "+request +script +inner !caught ?inner ?script -request"},
      {"longjmp", "-script", "+request +script !caught ?script -request"},
  }));
  const std::string setting = GENERATE("TACHO_CLOCK=os", "TACHO_COLLECT=none", "TACHO_COLLECT=count:cpu-time");
  CAPTURE(way, categories, setting);
  const std::string round = "+outer " + inside + " !last -outer";
  CHECK(Traced().record({"unpaired", way}, {"TACHO_CATEGORIES=" + categories, setting}).outline() ==
        round + " " + round);
}

TEST_CASE("TRACE_END ends its scope after a longjmp out of the scopes inside it") {
  const std::string round = "+outer +request +script +inner ?inner ?script -request !after !last -outer";
  const std::string outline =
      Traced()
          .record({"unpaired", "longjmp_to_manual_end"}, {"ASAN_OPTIONS=detect_stack_use_after_return=0"})
          .outline();
  CHECK(outline == round + " " + round);
}

TEST_CASE("scopes that are hundreds deep each get their own end") {
  const LoadedTrace trace = Traced().record({"unpaired", "deep"});
  CHECK(trace.count(EventType::end, "level") == 1200);
  CHECK(trace.count(EventType::end_lost, "open") == 1200);
  CHECK(trace.count(EventType::end, "outer") == 2);
}

TEST_CASE("scopes that a longjmp leaves outside all others do not pile up until events are lost") {
  const LoadedTrace trace = Traced().record({"longjmp_outside_scopes"},
                                            {"TACHO_BUFFER=1M", "ASAN_OPTIONS=detect_stack_use_after_return=0"}, false);
  CHECK(trace.lost == 0);
  CHECK(trace.count(EventType::end, "script") == 0);
  CHECK(trace.count(EventType::end, "after") == 1);
}

TEST_CASE("a scope of an earlier recording ends none of the next one's") {
  Traced traced;
  const std::string second = traced.dir / "second.tacho";
  CHECK(traced.record({"scope_of_earlier_recording", second}).outline() == "+earlier");
  CHECK(LoadedTrace(second).outline() == "+manual !inside -manual");
}

TEST_CASE("a scope whose end was skipped fires no trigger") {
  const auto [rule, files] = GENERATE(table<std::string, long>({{"open@1ms", 1}, {"outer@1ms", 2}}));
  CAPTURE(rule);
  const Traced traced;
  static_cast<void>(traced.run({"slow_scope_left_open"}, {"TACHO_TRIGGER=" + rule}));
  CHECK(std::distance(std::filesystem::directory_iterator(traced.dir / ""), {}) == files);
}

}  // namespace tacho::test
