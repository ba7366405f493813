// The notation of docs/format.md, written to memory that grows.
#pragma once

#include <array>
#include <string>

#include "formats/bytes.hpp"

namespace tacho {

class GrowingBytes {
 public:
  template <class T>
  void fixed(T value) {
    append([&](ByteWriter& out) { out.fixed(value); });
  }
  void varint(std::uint64_t value) {
    append([&](ByteWriter& out) { out.varint(value); });
  }
  void zigzag(std::uint64_t value) {
    append([&](ByteWriter& out) { out.zigzag(value); });
  }
  void bytes(std::string_view bytes) { bytes_ += bytes; }
  void string(std::string_view text) {
    varint(text.size());
    bytes(text);
  }

  [[nodiscard]] std::string_view view() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size(); }

 private:
  template <class Write>
  void append(Write write) {
    std::array<std::uint8_t, kMaxVarint> room{};
    ByteWriter out(room);
    write(out);
    bytes(as_text(out.written()));
  }

  std::string bytes_;
};

}  // namespace tacho
