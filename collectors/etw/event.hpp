// An ETW event without Windows' types, and the reading of its payload.
#pragma once

#include <cstdint>

#include "collectors/etw/guid.hpp"
#include "formats/bytes.hpp"
#include "formats/time.hpp"

namespace tacho::etw {

// The pid or tid in the header of an event that the kernel logs without looking at the running thread.
constexpr std::uint32_t kNoId = 0xffffffff;

struct EtwHeader {
  enum Flags : std::uint16_t { kStringOnly = 0x4, kWpp = 0x8, kNarrow = 0x20, kClassic = 0x100 };

  std::int64_t ticks = 0;  // of QueryPerformanceCounter
  Guid provider = {};      // for a classic event, its class
  Guid activity = {};
  std::uint64_t keywords = 0;
  std::uint32_t pid = kNoId;
  std::uint32_t tid = kNoId;
  std::uint16_t id = 0;
  std::uint16_t cpu = 0;
  std::uint16_t flags = 0;
  std::uint8_t version = 0;
  std::uint8_t opcode = 0;
  std::uint8_t level = 0;

  [[nodiscard]] std::size_t pointer_size() const { return (flags & kNarrow) != 0 ? 4 : 8; }
};

struct EtwEvent {
  EtwHeader header = {};
  Bytes payload = {};
  Bytes schema = {};  // TraceLogging's metadata
  Bytes traits = {};  // the provider's, which start with its name
  Bytes stack = {};   // innermost first
  std::size_t frame_size = 8;
  const void* native = nullptr;  // for Api::describe()
};

// Converts to the scale of monotonic_now(). Times from 2^62 ns on are clamped, so that nothing overflows.
constexpr Nanos nanos_of(std::int64_t ticks, std::int64_t per_second) {
  constexpr std::int64_t kMaxSeconds = (Nanos{1} << 62) / kSecond - 1;
  if (ticks < 0) return 0;
  return std::min(ticks / per_second, kMaxSeconds) * kSecond + ticks % per_second * kSecond / per_second;
}

class PayloadReader : public ByteReader {
 public:
  PayloadReader(Bytes payload, std::size_t pointer_size) : ByteReader(payload), pointer_size_(pointer_size) {}
  explicit PayloadReader(const EtwEvent& event) : PayloadReader(event.payload, event.header.pointer_size()) {}

  std::uint32_t u32() { return fixed<std::uint32_t>(); }
  std::uint64_t pointer() { return pointer_size_ == 4 ? fixed<std::uint32_t>() : fixed<std::uint64_t>(); }
  void skip(std::size_t size, std::size_t pointers = 0) { bytes(size + pointers * pointer_size_); }

  // Characters of `width` bytes, without their terminator, which the payload's last string may lack.
  Bytes terminated(std::size_t width);
  Bytes sid();
  // A SID behind a TOKEN_USER, as classic events have it; empty if there is none.
  Bytes token_sid();

 private:
  std::size_t pointer_size_;
};

// Converts as many whole characters as fit. Half a surrogate pair becomes U+FFFD.
std::string_view utf8_of(Bytes utf16, std::span<char> room);

}  // namespace tacho::etw
