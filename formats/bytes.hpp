// The notation of docs/format.md. A reader or writer that would go outside its bytes fails instead, and ok() then stays
// false.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>
#include <utility>

#include "platform/compiler.hpp"
#include "platform/file.hpp"

namespace tacho {

static_assert(std::endian::native == std::endian::little);

inline Bytes as_bytes(std::string_view text) {
  return {reinterpret_cast<const std::uint8_t*>(text.data()), text.size()};
}
inline std::string_view as_text(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

template <class T>
T load(const std::uint8_t* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

// Copies from one to two times kWidth bytes.
template <std::size_t kWidth>
TACHO_ALWAYS_INLINE void copy_ends(void* to, const void* from, std::size_t size) {
  std::memcpy(to, from, kWidth);
  std::memcpy(static_cast<char*>(to) + size - kWidth, static_cast<const char*>(from) + size - kWidth, kWidth);
}

// memcpy() that saves the call for the short texts that most events have, by moving their first and last bytes.
TACHO_ALWAYS_INLINE void copy_bytes(void* to, const void* from, std::size_t size) {
  if (size >= 16) return size <= 32 ? copy_ends<16>(to, from, size) : static_cast<void>(std::memcpy(to, from, size));
  if (size >= 4) return size >= 8 ? copy_ends<8>(to, from, size) : copy_ends<4>(to, from, size);
  if (size != 0) size >= 2 ? copy_ends<2>(to, from, size) : copy_ends<1>(to, from, size);
}

constexpr std::size_t kMaxVarint = 10;

constexpr std::size_t varint_size(std::uint64_t value) { return (std::bit_width(value | 1) + 6U) / 7; }

class ByteWriter {
 public:
  ByteWriter() = default;
  explicit ByteWriter(std::span<std::uint8_t> room)
      : begin_(room.data()), at_(room.data()), end_(room.data() + room.size()) {}

  void bytes(Bytes bytes) {
    if (fits(bytes.size())) copy_bytes(std::exchange(at_, at_ + bytes.size()), bytes.data(), bytes.size());
  }
  template <class T>
  void fixed(T value) {
    bytes({reinterpret_cast<const std::uint8_t*>(&value), sizeof value});
  }
  void varint(std::uint64_t value) {
    if (room().size() < kMaxVarint && !fits(varint_size(value))) return;
    std::uint8_t* at = at_;
    for (; value >= 0x80; value >>= 7) *at++ = static_cast<std::uint8_t>(value | 0x80);
    *at++ = static_cast<std::uint8_t>(value);
    at_ = at;
  }
  // Writes a signed difference, given modulo 2^64.
  void zigzag(std::uint64_t value) { varint((value << 1) ^ (0 - (value >> 63))); }
  void string(std::string_view text) {
    varint(text.size());
    bytes(as_bytes(text));
  }

  // For bytes that were written straight into room().
  void skip(std::size_t size) {
    if (fits(size)) at_ += size;
  }
  void rewind(std::size_t size = 0) {
    at_ = begin_ + size;
    ok_ = true;
  }

  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(at_ - begin_); }
  [[nodiscard]] std::span<std::uint8_t> written() const { return {begin_, at_}; }
  [[nodiscard]] std::span<std::uint8_t> room() const { return {at_, end_}; }

 private:
  bool fits(std::size_t size) { return ok_ = ok_ && size <= room().size(); }

  std::uint8_t* begin_ = nullptr;
  std::uint8_t* at_ = nullptr;
  std::uint8_t* end_ = nullptr;
  bool ok_ = true;
};

// After a failure it gives zeroes and empty strings.
class ByteReader {
 public:
  ByteReader() = default;
  explicit ByteReader(Bytes bytes) : at_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  Bytes bytes(std::uint64_t size) {
    if (size > left()) {
      fail();
      return {};
    }
    at_ += size;
    return {at_ - size, size};
  }
  template <class T>
  T fixed() {
    if (sizeof(T) > left()) {
      fail();
      return T{};
    }
    at_ += sizeof(T);
    return load<T>(at_ - sizeof(T));
  }
  std::uint64_t varint() {
    std::uint64_t value = 0;
    for (int shift = 0; shift < 64 && at_ != end_; shift += 7) {
      const std::uint8_t byte = *at_++;
      value |= static_cast<std::uint64_t>(byte & 0x7f) << shift;
      if (byte < 0x80) return value;
    }
    fail();
    return 0;
  }
  std::uint64_t varint(std::uint64_t most) {
    const std::uint64_t value = varint();
    if (value <= most) return value;
    fail();
    return 0;
  }
  std::uint64_t zigzag() {
    const std::uint64_t value = varint();
    return (value >> 1) ^ (0 - (value & 1));
  }
  Bytes entry() { return bytes(varint()); }
  std::string_view string() { return as_text(entry()); }

  void fail() {
    at_ = end_;
    ok_ = false;
  }
  [[nodiscard]] bool ok() const { return ok_; }
  [[nodiscard]] const std::uint8_t* position() const { return at_; }
  [[nodiscard]] std::size_t left() const { return static_cast<std::size_t>(end_ - at_); }

 private:
  const std::uint8_t* at_ = nullptr;
  const std::uint8_t* end_ = nullptr;
  bool ok_ = true;
};

}  // namespace tacho
