// How traces come to be on a disk.
#include "formats/write/trace_file.hpp"

#include <array>
#include <climits>
#include <string>

#include "tests/support/catch.hpp"
#include "tests/support/temp_dir.hpp"

namespace tacho::test {

TEST_CASE("a path with no room for a number is refused, and never cut") {
  const TempDir dir;
  std::string longest = dir.path();
  longest.resize(PATH_MAX - 2, '/');
  longest += 'x';
  write_file(longest, "earlier");

  CHECK_FALSE(set_aside(Path::of(longest)));
  Message error;
  CHECK_FALSE(may_take_path(Path::of(longest, "yz"), error));
  CHECK(contains(error, "too long"));
  CHECK(dir.names() == std::vector<std::string>{"x"});
}

TEST_CASE("a snapshot whose history has all been overwritten since the capture is not saved as an empty one") {
  const BufferLayout layout(64 << 10, 64 << 10);
  const Mapping memory = Mapping::anonymous(layout.size);
  const Buffer buffer = Buffer::create(memory.bytes(), layout);
  buffer.header().file_mode = 0600;
  const auto record = [history = History(buffer)](int chunks) {
    const std::array<std::uint8_t, 4000> payload{};
    Chunk chunk{.header = {.kind = ChunkKind::events}, .payload = payload};
    chunk.header.describe(payload);
    for (; chunks > 0 && history.stage(chunk, ~0ULL); --chunks) history.commit();
  };
  const TempDir dir;
  const Path path = Path::of(dir / "now.tacho");
  Remainder remainder(buffer);
  Message error;

  record(20);
  REQUIRE(remainder.capture());
  record(20);
  CHECK_FALSE(save_trace(buffer, remainder, {"snapshot"}, path, error));
  CHECK(remainder.was_overtaken());
  CHECK(dir.names().empty());

  REQUIRE(remainder.capture());
  record(8);
  REQUIRE(save_trace(buffer, remainder, {"snapshot"}, path, error));
  CHECK(read_file(path.c_str()).size() > 8 * 4000);
}

}  // namespace tacho::test
