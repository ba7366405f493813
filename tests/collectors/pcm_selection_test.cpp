#include "collectors/selection/selection.hpp"
#include "tests/support/catch.hpp"

namespace tacho {
namespace {

PcmSelection chosen_for_pcm(std::string_view list) {
  const std::optional<Selection> selection = Selection::parse(list);
  REQUIRE(selection.has_value());
  return selection.value_or(Selection()).pcm;
}

TEST_CASE("pcm: items choose tools, intervals and raw events") {
  const PcmSelection pcm =
      chosen_for_pcm("PCM: Memory, pcm:raw:imc/config=0x304, name=reads/@50ms,stats+pcm:raw:UNC_M_CAS_COUNT.WR");
  CHECK(pcm.interval(PcmTool::memory) == PcmSelection::kDefaultInterval);
  CHECK(pcm.interval(PcmTool::system) == 0);
  CHECK(pcm.interval(PcmTool::raw) == 50 * kMillisecond);
  CHECK(pcm.raw_events.view() == "imc/config=0x304,name=reads/ UNC_M_CAS_COUNT.WR ");
}

TEST_CASE("pcm: items can be taken out") {
  CHECK(!chosen_for_pcm("pcm:system@1s,-pcm:system").any());
  CHECK(!chosen_for_pcm("pcm:memory,none").any());
  CHECK(!chosen_for_pcm("pcm:raw:A,-pcm:raw:a").any());
  CHECK(chosen_for_pcm("pcm:raw,-pcm:raw:A").any());
  CHECK(chosen_for_pcm("pcm:raw:A,pcm:raw:B,pcm:raw:B,-pcm:raw:A").raw_events.view() == "B ");
}

TEST_CASE("a bad pcm: item is refused") {
  const char* list = GENERATE("pcm", "pcm:", "pcm:power", "pcm:memory:A", "pcm:raw:", "pcm:raw:-r", "pcm:raw:a;b",
                              "pcm:memory@", "pcm:memory@1us", "pcm:raw:imc/config=1,name=x");
  CAPTURE(list);
  CHECK(!Selection::parse(list).has_value());
}

}  // namespace
}  // namespace tacho
