// ChunkWriter on its own, with no buffer, in memory that is not zeroed.
#include "formats/write/chunk_writer.hpp"

#include "formats/site.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/temp_dir.hpp"
#include "tests/support/trace.hpp"

namespace tacho::test {
namespace {

constexpr ChunkWriter::Capacity kCapacity{.events = 100, .bytes = 1000};
constexpr Nanos kStart = 5000;
constexpr std::array<Anchor, 2> kAnchors = {{{Ticks{kStart}, kStart, kStart}, {Ticks{kSecond}, kSecond, kSecond}}};
constexpr ChunkWriter::SegmentEntry kEntry = {.stream = 1,
                                              .flags = 0,
                                              .tid = 7,
                                              .os_name = "worker",
                                              .given_name = "",
                                              .first_index = 0,
                                              .first_tick = Ticks{kStart},
                                              .start = kStart,
                                              .end = kSecond};

std::vector<std::uint8_t> dirty_memory() {
  return std::vector<std::uint8_t>(ChunkWriter::memory_needed(kCapacity), 0xa5);
}

std::size_t add_scope_site(ChunkWriter& writer) {
  constexpr std::array kFields = {FieldDescription{"path", FieldType::string}, FieldDescription{"size"}};
  std::array<std::uint8_t, 100> room{};
  ByteWriter entry(room);
  SiteDescription{.flags = kOpensScope, .type = "begin", .name = "load", .fields = kFields}.encode(entry);
  return writer.add_site(entry.written());
}

}  // namespace

TEST_CASE("a chunk that is written without a buffer reads back exactly, for texts of every short length") {
  std::vector<std::uint8_t> memory = dirty_memory();
  ChunkWriter writer(memory, kCapacity);
  REQUIRE(writer.usable());
  const std::string letters = "abcdefghijklmnopqrstuvwxyz0123456789ABCD";
  const std::size_t site = add_scope_site(writer);
  writer.open_segment(1, 0, 0);
  for (std::size_t size = 0; size < letters.size(); ++size) {
    writer.add_text(letters.substr(0, size));
    writer.add_number(site, 1, FieldType::unsigned_integer, size);
    writer.add_event(site, true, 10);
    writer.add_end(kMillisecond);  // too long for the columns of times
  }
  writer.close_segment(kEntry);
  const Chunk chunk = writer.finish_chunk(kAnchors).value_or(Chunk{});
  REQUIRE(chunk.header.events == 2 * letters.size());

  const TempDir dir;
  std::string file(as_text(FileHeader{}.encode()));
  write_file(dir / "t.tacho", file.append(as_text(chunk.header.encode())).append(as_text(chunk.payload)));
  const LoadedTrace trace(dir / "t.tacho");
  const std::vector<Seen> begins = trace.all(EventType::begin, "load");
  REQUIRE(begins.size() == letters.size());
  for (std::size_t size = 0; size < letters.size(); ++size) {
    CHECK(begins[size].tid == kEntry.tid);
    CHECK(begins[size].time == kStart + 10 + static_cast<Nanos>(size) * (10 + kMillisecond));
    CHECK(begins[size].arg("path").bytes == letters.substr(0, size));
    CHECK(begins[size].arg("size").bits == size);
  }
}

TEST_CASE("a chunk writer refuses memory that is too small, and a chunk that outgrows its capacity") {
  std::vector<std::uint8_t> memory = dirty_memory();
  CHECK_FALSE(ChunkWriter(std::span(memory).first(memory.size() - 1), kCapacity).usable());

  ChunkWriter writer(memory, kCapacity);
  const std::size_t site = add_scope_site(writer);
  writer.open_segment(1, 0, 0);
  writer.add_text(std::string(kCapacity.bytes + 1, 'x'));
  writer.add_number(site, 1, FieldType::unsigned_integer, 0);
  writer.add_event(site, true, 0);
  writer.close_segment(kEntry);
  CHECK_FALSE(writer.finish_chunk(kAnchors).has_value());
}

}  // namespace tacho::test
