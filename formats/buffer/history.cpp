#include "formats/buffer/history.hpp"

#include <algorithm>

namespace tacho {

History::End History::end() const {
  End end{};
  do {
    end.chunks = header_.chunks;
    end.head = header_.heads[end.chunks & 1];
  } while (header_.chunks != end.chunks);
  return end;
}

std::array<std::span<std::uint8_t>, 2> History::at(std::uint64_t position, std::size_t size) const {
  size = std::min(size, capacity());
  const std::size_t offset = position % capacity();
  const std::size_t first = std::min(size, capacity() - offset);
  return {ring_.subspan(offset, first), ring_.first(size - first)};
}

std::optional<ChunkHeader> History::header_at(std::uint64_t position) const {
  std::array<std::uint8_t, ChunkHeader::kSize> bytes{};
  const auto [first, second] = at(position, bytes.size());
  copy_unsynchronised(first, bytes.data());
  copy_unsynchronised(second, bytes.data() + first.size());
  return ChunkHeader::decode(bytes);
}

void History::write(std::uint64_t position, Bytes bytes) const {
  const auto [first, second] = at(position, bytes.size());
  std::copy_n(bytes.data(), first.size(), first.data());
  std::copy_n(bytes.data() + first.size(), second.size(), second.data());
}

bool History::stage(Chunk chunk, std::uint64_t keep_from) const {
  const auto [chunks, head] = end();
  const std::uint64_t new_head = head + chunk.header.chunk_size();
  if (new_head - std::min(keep_from, head) > capacity()) return false;

  std::uint64_t oldest = tail();
  while (new_head - oldest > capacity()) {
    const std::optional<ChunkHeader> header = header_at(oldest);
    oldest = header ? oldest + header->chunk_size() : head;  // the program has written over our memory
  }
  // An exchange rather than a store, so that readers see the new tail before any of the writes below.
  header_.tail.exchange(oldest);

  chunk.header.sequence = chunks;
  write(head, chunk.header.encode());
  write(head + ChunkHeader::kSize, chunk.payload);
  header_.heads[(chunks + 1) & 1] = new_head;
  return true;
}

}  // namespace tacho
