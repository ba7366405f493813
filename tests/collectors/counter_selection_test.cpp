// The count: and sample: items as people type them.
#include <string>

#include "collectors/selection/selection.hpp"
#include "tests/support/catch.hpp"

namespace tacho::test {
namespace {

// Each counter as NAME, with =PMU/TERMS for a raw one and @PERIOD for a sampled one.
std::string chosen(std::string_view list) {
  const std::optional<Selection> selection = Selection::parse(list);
  if (!selection) return "refused";
  std::string text;
  for (const CounterSelection* counters : {&selection->counted, &selection->sampled}) {
    for (const CounterRequest& request : counters->all()) {
      text += (text.empty() ? "" : " ") + std::string(request.name);
      if (request.named == nullptr) text += Message::of('=', request.pmu, '/', request.terms).view();
      if (request.period != 0) text += "@" + std::to_string(request.period);
    }
  }
  return text;
}

TEST_CASE("Counters are chosen by perf's names and WPR's") {
  CHECK(chosen("count:cycles,count:instructions+count:page-faults") == "cycles instructions page-faults");
  CHECK(chosen(" Count : CacheMisses , COUNT:cache_misses,count:SplitLock") == "cache-misses split-lock");
  CHECK(chosen("count:TotalCycles,count:InstructionRetired,count:LLCMisses,count:l1-misses") ==
        "cycles instructions LLC-load-misses L1-dcache-load-misses");
  CHECK(chosen("count:cycles:k,count:cycles:pp,count:faults:KU") == "cycles:k cycles page-faults:uk");
  CHECK(chosen("count:cycles,count:cs,count:branches,-count:TotalCycles") == "context-switches branches");
  CHECK(chosen("count:cycles,sample:cycles,none,count:cs") == "context-switches");
}

TEST_CASE("Every name of a counter finds that counter") {
  for (const NamedCounter& counter : named_counters()) {
    CHECK(find_counter(counter.name) == &counter);
    for (std::string_view others = counter.other_names; !others.empty();) {
      CHECK(find_counter(take_until(others, " ")) == &counter);
    }
  }
}

TEST_CASE("Raw counters keep the commas between their slashes") {
  CHECK(chosen("count:cpu/event=0xf4,umask=0x10,name=Split/,count:cycles") == "Split=cpu/event=0xf4,umask=0x10 cycles");
  CHECK(chosen("count:CPU/ Event=0xF4, edge /u") == "cpu/event=0xf4,edge/:u=cpu/event=0xf4,edge");
  CHECK(chosen("sample:cpu/event=1,name='a.b'/@5,stats") == "a.b=cpu/event=1@5");
  CHECK(chosen("count:r10F4,count:r0x125") == "r10f4=cpu/config=0x10f4 r0x125=cpu/config=0x125");
}

TEST_CASE("A sampled counter has a period, of events or of time") {
  CHECK(chosen("sample:split-lock@10000,sample:cycles @ 2M,sample:cs@3k") ==
        "split-lock@10000 cycles@2000000 context-switches@3000");
  CHECK(chosen("sample:page-faults,sample:task-clock@250us,sample:Timer@1") ==
        "page-faults@1 task-clock@250000 cpu-clock@10000");
  CHECK(chosen("sample:cycles@5,sample:cycles@7,sample:cs@1,-sample:cs") == "cycles@7");
}

TEST_CASE("Bad counters are refused") {
  const char* list = GENERATE("count:", "count:-", "count:cyles", "count:cycles@5", "count:cycles:x", "count:rxyz",
                              "count:r10000000000000000", "count:cpu//", "count:cpu/event=1", "count:../event=1/",
                              "count:cpu/event=/", "count:cpu/event=1,name=#/", "count:cpu/name=a/", "sample:cycles@0",
                              "sample:cycles@", "sample:cycles@-1", "sample:cycles@1ms", "sample:cycles@99999999999G");
  CAPTURE(list);
  CHECK(chosen(list) == "refused");
}

TEST_CASE("Sixteen counters may be chosen, and no more") {
  std::string list;
  for (std::size_t code = 1; code <= kMostCounters; ++code) list += "count:r" + std::to_string(code) + ",";
  CHECK(chosen(list + "count:r1") != "refused");
  CHECK(chosen(list + "count:cycles") == "refused");
}

TEST_CASE("Only hardware counters keep PCM from the cores") {
  CHECK(Selection::parse("sample:r10f4").value_or(Selection()).uses_core_counters());
  CHECK(Selection::parse("count:cycles").value_or(Selection()).uses_core_counters());
  CHECK_FALSE(Selection::parse("count:page-faults,count:msr/tsc/").value_or(Selection()).uses_core_counters());
}

}  // namespace
}  // namespace tacho::test
