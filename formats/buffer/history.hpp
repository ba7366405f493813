// The ring of finished chunks in a buffer. Positions count bytes from the recording's start and never wrap.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "formats/buffer/buffer.hpp"
#include "formats/chunk.hpp"

namespace tacho {

class History {
 public:
  explicit History(const Buffer& buffer) : header_(buffer.header()), ring_(buffer.history()) {}

  struct End {
    std::uint64_t chunks;
    std::uint64_t head;
  };
  [[nodiscard]] End end() const;
  [[nodiscard]] std::uint64_t tail() const { return header_.tail; }
  [[nodiscard]] std::size_t capacity() const { return ring_.size(); }
  // How many of the newest bytes a snapshot keeps, which TACHO_MAX_SIZE may make fewer than the capacity.
  [[nodiscard]] std::uint64_t kept_bytes() const {
    return header_.max_trace_bytes == 0 ? capacity() : std::min<std::uint64_t>(capacity(), header_.max_trace_bytes);
  }

  // The bytes at a position, in two pieces if they wrap. A copy is valid if tail() has not passed it afterwards.
  [[nodiscard]] std::array<std::span<std::uint8_t>, 2> at(std::uint64_t position, std::size_t size) const;
  [[nodiscard]] std::optional<ChunkHeader> header_at(std::uint64_t position) const;

  // Copies a chunk in after the head, overwriting the oldest chunks. Returns false if that would overwrite a chunk from
  // `keep_from` on. Readers see the chunk only after commit(). One thread at a time may call these two functions.
  [[nodiscard]] bool stage(Chunk chunk, std::uint64_t keep_from) const;
  void commit() const { ++header_.chunks; }

 private:
  void write(std::uint64_t position, Bytes bytes) const;

  BufferHeader& header_;
  std::span<std::uint8_t> ring_;
};

}  // namespace tacho
