#include <string>

#include "collectors/selection/selection.hpp"
#include "tests/support/catch.hpp"

namespace tacho {
namespace {

std::string providers_of(const std::string& list) {
  const std::optional<Selection> selection = Selection::parse(list);
  if (!selection) return "bad";
  FixedText<1024> text;
  for (const ProviderSelection::Provider& each : selection->providers.all()) {
    text.append(selection->providers.name_of(each), ':', each.level, ':', Hex{each.keywords}, each.stacks ? "+ " : " ");
  }
  return std::string(trim(text));
}

TEST_CASE("an etw: item has a provider, a level and keywords") {
  CHECK(providers_of("etw:Microsoft-Windows-DXGI") == "Microsoft-Windows-DXGI:255:ffffffffffffffff");
  CHECK(providers_of(" ETW: *My.Game : Verbose : 0XF0 ,PROFILE") == "*My.Game:5:f0");
  CHECK(providers_of("etw:{ca11c036-0102-4a2d-a6ad-f03cfed5d3c9}::12") == "ca11c036-0102-4a2d-a6ad-f03cfed5d3c9:255:c");
  CHECK(providers_of("etw:Sample Count:0:0") == "Sample Count:255:ffffffffffffffff");
  for (const char* bad : {"etw:", "etw:*", "etw:a:256", "etw:a:loud", "etw:a:4:f0", "etw:a:4:1:2", "etw:a:-1"}) {
    CHECK(providers_of(bad) == "bad");
  }
}

TEST_CASE("etw: items add up, and can be taken out") {
  CHECK(providers_of("etw:a:4:1+etw:b:2:8+etw:A:3:2") == "a:4:3 b:2:8");
  CHECK(providers_of("etw:a:4:1+stack:etw:a+stack:etw:b:2:8") == "a:4:1+ b:2:8+");
  CHECK(providers_of("stack:etw:a:4:1+etw:b:2:8+etw:c:1:1,-stack:etw:a,-etw:B,-etw:d") == "a:4:1 c:1:1");
  CHECK(providers_of("etw:a+none").empty());
}

TEST_CASE("there is room for 512 providers") {
  std::string list;
  for (int i = 0; i < 512; ++i) list += "etw:ca11c036-0102-4a2d-a6ad-f03cfed5" + std::to_string(1000 + i) + ":5:0xff+";
  CHECK(Selection::parse(list).value().providers.all().size() == 512);
  CHECK_FALSE(Selection::parse(list + "etw:more"));
}

}  // namespace
}  // namespace tacho
