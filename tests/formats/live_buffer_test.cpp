// A snapshot from outside encodes blocks that the recorder may reuse at any moment. It discards such a capture
// afterwards, so it must first survive it.
#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "formats/buffer/records.hpp"
#include "formats/site.hpp"
#include "formats/write/remainder.hpp"
#include "tests/support/catch.hpp"

namespace tacho::test {
namespace {

SiteId add_site(const Buffer& buffer, const SiteDescription& site) {
  std::array<std::uint8_t, 256> entry{};
  ByteWriter out(entry);
  site.encode(out);
  return buffer.add_site(out.written());
}

// Gives the buffer one stream with one full block, and returns the block's words.
std::span<Word> add_stream(const Buffer& buffer, std::uint32_t block_units) {
  constexpr Unit kSlot = 1;
  constexpr Unit kBlock = 2;
  StreamPosition& position = buffer.stream(kSlot)->checkpoints[0].position;
  position.block = kBlock;
  position.base = Ticks{1000};
  buffer.mark_stream(kSlot, true);
  Block& block = *buffer.block(kBlock);
  block.units = block_units;
  block.state = Block::capacity(block_units);
  return {block.words(), Block::capacity(block_units)};
}

}  // namespace

TEST_CASE("the encoder survives records that change while it reads them") {
  const BufferLayout layout(256 << 10, 256 << 10);
  const Mapping memory = Mapping::anonymous(layout.size);
  const Buffer buffer = Buffer::create(memory.bytes(), layout);
  buffer.add_anchor({Ticks{1000}, 1000, 1000});
  const SiteId plain = add_site(buffer, {.flags = kOpensScope, .type = "begin", .name = "plain"});
  const SiteId named = add_site(buffer, {.flags = kOpensScope | kNamedByEvent, .type = "begin"});
  const SiteId own = add_site(buffer, {.flags = kOpensScope | kOwnSite, .type = "begin", .name = "own"});
  const SiteId unknown = 1 << 20;

  // Eight scopes stay open around many short ones. The encoder returns to their records after it has read the rest.
  constexpr std::size_t kOuter = 8;
  const std::span<Word> words = add_stream(buffer, 32);
  for (std::size_t i = 0; i < words.size(); ++i) words[i] = record_head(i < kOuter || i % 2 == 0 ? plain : kEnd);

  const std::jthread recorder([&](const std::stop_token& stop) {
    const std::array<SiteId, 5> codes = {kEnd, named, own, unknown, kThreadName};
    for (std::minstd_rand random(1); !stop.stop_requested();) {
      const std::atomic_ref word(words[random() % kOuter]);
      word = record_head(codes[random() % codes.size()]);
      word = record_head(plain);
    }
  });
  int captured = 0;
  for (int i = 0; i < 2000; ++i) captured += Remainder(buffer).capture() ? 1 : 0;
  CHECK(captured == 2000);
}

}  // namespace tacho::test
