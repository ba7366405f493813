#include <array>
#include <cstdint>

#include "tests/tools/fixture.hpp"

namespace tacho::test {

TEST_CASE("a sample's addresses are looked up in a module of either system, and not in one without a file") {
  MadeTrace made;
  made.builder.about({"module", R"(C:\Games\game.exe)", "ab12", "4096", "8192", "4096", "0"});
  made.builder.about({"module", R"(C:\Windows\SYSTEM32\ntdll.dll)", "cd34", "8192", "12288", "8192", "0"});
  made.builder.about({"module", "[vdso]", "", "12288", "16384", "12288", "0"});
  made.scope(made.builder.thread(100), 1, 9, "work");
  const std::array<std::uint64_t, 3> stack = {0x3010, 0x1101, 0x2201};
  made.kernel(5, "sample",
              {unsigned_value("tid", 100),
               {"addresses", FieldType::binary, 0, std::string(reinterpret_cast<const char*>(&stack), sizeof stack)}});
  const Result dump = made.tacho("dump");
  check_members(row_with(lines_of(dump), "type", "sample"),
                R"({"stack":["[vdso]","game.exe+0x100","ntdll.dll+0x200"]})");
  CHECK(!contains(dump.out, "cut_short"));
  CHECK(contains(dump.err, "game.exe cannot be read here"));
}

TEST_CASE("A module's unnamed code is one hot function, and an intrinsic counts for the function that uses it") {
  MadeTrace made;
  made.builder.about({"module", "/opt/game/game", "ab12", "4096", "8192", "4096", "0"});
  made.builder.about({"module", "/opt/game/libstripped.so", "cd34", "8192", "12288", "8192", "0"});
  // At 16, _mm_mul_ps is inlined into blend. At 32 is allocate.
  made.builder.about({"symbols",    "/opt/game/game",
                      "ab12",       "5",
                      "_mm_mul_ps", "/usr/lib/gcc/include/xmmintrin.h",
                      "blend",      "game.cpp",
                      "allocate",   "16",
                      "2",          "1",
                      "2",          "9",
                      "3",          "4",
                      "20",         "32",
                      "1",          "5",
                      "4",          "30"});
  const MadeTrace::Stream thread = made.builder.thread(100);
  made.builder.add(thread, 1, {"instant", "start"});
  const MadeTrace::Stream sampler = made.builder.collector();
  for (std::uint64_t sample = 0; sample < 20; ++sample) {
    const std::uint64_t address = sample < 15 ? 8192 + sample : sample < 18 ? 4096 + 16 : 4096 + 32;
    const Value stack{"addresses", FieldType::binary, 0,
                      std::string(reinterpret_cast<const char*>(&address), sizeof address)};
    made.builder.add(sampler, static_cast<Nanos>(sample + 1) * kMillisecond,
                     {"sample", "cpu-clock", {unsigned_value("tid", 100), stack}, "", "ns"});
  }
  CHECK(made.report()["kernel"]["hot_functions"] == Json::parse(R"([
    {"name": "unnamed code in libstripped.so", "self_samples": 15, "samples": 15},
    {"name": "blend", "self_samples": 3, "samples": 3},
    {"name": "allocate", "self_samples": 2, "samples": 2}])"));
  CHECK(contains(made.tacho("explain").out, "75%  unnamed code in libstripped.so\n   15%  blend\n"));
}

}  // namespace tacho::test
