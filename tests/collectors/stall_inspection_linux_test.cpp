#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <vector>

#include "collectors/stalls/blocked_call.hpp"
#include "collectors/stalls/resident_memory.hpp"
#include "platform/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temp_dir.hpp"

namespace tacho::test {
namespace {

std::uint64_t address_of(const void* pointer) { return reinterpret_cast<std::uint64_t>(pointer); }

}  // namespace

TEST_CASE("the kernel's line about a thread's call is read in each of its forms") {
  const BlockedCall call =
      BlockedCall::parse("202 0x10 0x80 0x2 0x0 0x0 0xffffffffffffffff 0x7ffc00 0x7f0010\n").value();
  CHECK(call.number == 202);
  CHECK(call.arguments == std::array<std::uint64_t, 6>{0x10, 0x80, 2, 0, 0, ~0ULL});
  CHECK(call.stack_pointer == 0x7ffc00);
  CHECK(call.instruction == 0x7f0010);
  CHECK(BlockedCall::parse("-1 0x7ffc00 0x401000\n") == BlockedCall{BlockedCall::kNoCall, {}, 0x7ffc00, 0x401000});
  for (const char* line : {"running\n", "", "-1 0x0 0x0\n", "0 0x3 0x7ffc00 0x7f0010\n"})
    CHECK_FALSE(BlockedCall::parse(line));
}

TEST_CASE("reading memory stops at a page that is unmapped or not in memory, and does not bring it in") {
  const std::size_t page = page_size();
  const Mapping pages = Mapping::anonymous(3 * page);
  std::ranges::fill(pages.bytes().first(page), 7);
  std::ranges::fill(pages.bytes().last(page), 9);
  ResidentMemory memory;
  std::vector<std::uint8_t> copy(3 * page - 10, 1);
  CHECK(memory.read(address_of(pages.data()) + 10, copy) == page - 10);
  CHECK(copy.front() == 7);
  unsigned char resident = 1;
  REQUIRE(mincore(pages.data() + page, page, &resident) == 0);
  CHECK(resident == 0);

  SECTION("a stack has zeroes there") {
    REQUIRE(memory.read(address_of(pages.data()) + 10, copy, ResidentMemory::Gaps::zeroes) == copy.size());
    CHECK(std::ranges::equal(copy, pages.bytes().subspan(10)));
  }
  SECTION("a bad address gives nothing") {
    for (const std::uint64_t address : {0ULL, 8ULL, ~0ULL, 1ULL << 55})
      CHECK_FALSE(memory.read<std::uint64_t>(address));
  }
}

TEST_CASE("the copy of a stack ends where a file is mapped after it") {
  const std::size_t page = page_size();
  const TempDir folder;
  std::ofstream(folder / "data") << std::string(page, 'x');
  const File file = File::open((folder / "data").c_str(), File::Access::read);
  const Mapping pages = Mapping::anonymous(2 * page);
  pages.data()[0] = 1;
  REQUIRE(mmap(pages.data() + page, page, PROT_READ, MAP_PRIVATE | MAP_FIXED, file.descriptor(), 0) != MAP_FAILED);
  REQUIRE(pages.data()[page] == 'x');
  std::vector<std::uint8_t> copy(2 * page);
  CHECK(ResidentMemory().read(address_of(pages.data()), copy, ResidentMemory::Gaps::zeroes) == page);
  CHECK(ResidentMemory().read(address_of(pages.data()), copy) == 2 * page);
}

}  // namespace tacho::test
