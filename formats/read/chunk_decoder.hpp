// Decompresses an events chunk and parses its directory. Nothing in a DecodedChunk points outside it or the vocabulary.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string_view>
#include <vector>

#include "formats/bytes.hpp"
#include "formats/chunk.hpp"
#include "formats/read/event.hpp"
#include "formats/read/vocabulary.hpp"

struct ZSTD_DCtx_s;

namespace tacho {

struct ListedScope {
  const Site* site;
  std::uint64_t index;
  Nanos begin;
  std::string_view name;  // where the site has none
};

struct Segment {
  std::uint64_t stream;
  std::uint32_t flags;
  std::uint32_t tid;
  std::string_view os_name;
  std::string_view given_name;
  std::uint64_t first_index;
  std::uint64_t events;
  Nanos start;
  Ticks first_tick;
  std::uint64_t step;
  std::array<std::size_t, kColumns> offsets;
  std::uint32_t depth;
  std::vector<ListedScope> open;

  [[nodiscard]] bool of_collector() const { return (flags & kCollectorStream) != 0; }
};

struct DecodedChunk {
  std::array<Bytes, kColumns> columns;
  std::vector<Anchor> anchors;
  // Site n is at n + 1, as its code is. The first stands for an end.
  std::vector<const Site*> sites = {nullptr};
  std::vector<SiteBrief> briefs = {{}};
  std::vector<Segment> segments;
  std::unique_ptr<std::uint8_t[]> memory;  // NOLINT(modernize-avoid-c-arrays): a vector would zero it first
  std::size_t footprint = 0;
};

class ChunkDecoder {
 public:
  enum class Part { directory, everything };

  explicit ChunkDecoder(Vocabulary& vocabulary);

  // Null if the payload is malformed or past a limit.
  std::unique_ptr<DecodedChunk> decode(Bytes payload, Part part);

 private:
  bool decompress(Bytes payload, Part part, DecodedChunk& chunk);

  Vocabulary& vocabulary_;
  std::unique_ptr<ZSTD_DCtx_s, std::size_t (*)(ZSTD_DCtx_s*)> zstd_;
};

}  // namespace tacho
