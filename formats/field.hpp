// The types of an event's fields, as docs/format.md numbers them.
#pragma once

#include <cstdint>

namespace tacho {

enum class FieldType : std::uint8_t {
  unsigned_integer = 0,
  real = 1,
  string = 2,
  pairs = 3,
  signed_integer = 4,
  single = 5,
  id128 = 6,
  boolean = 8,
  binary = 10,
  pointer = 12,
};

// How a value is stored. It is known even for a type that is not.
enum class FieldStorage : std::uint8_t { integer, fixed, bytes, pairs };

constexpr FieldStorage storage_of(FieldType type) {
  return static_cast<FieldStorage>(static_cast<std::uint8_t>(type) & 3);
}

// The values of a kernel event's `owner`.
enum class KernelOwner : std::uint8_t { this_process, other_task, machine };

// The low bits of a stored length.
constexpr std::uint64_t kBytesCut = 1;
constexpr std::uint64_t kBytesNull = 2;
constexpr int kBytesFlagBits = 2;

}  // namespace tacho
