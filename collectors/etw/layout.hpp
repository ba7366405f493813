// The text that describes the record of an ETW event in a trace, as docs/format.md gives it.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tacho::etw {

// The first line is this and the size of a pointer.
constexpr std::string_view kLayoutMark = "etw ";

enum class Meaning : std::uint8_t {
  unsigned_number,
  signed_number,
  hex,
  real,
  boolean,
  port,
  ipv4,
  ipv6,
  guid,
  file_time,
  system_time,
  sid,
  token_sid,
  text,
  wide_text,
  bytes,
  structure,
};

// How long a value is, or how many there are.
struct Amount {
  enum class From : std::uint8_t { nowhere, number, field, u16, u16_big_endian, u32, rest };

  From from = From::nowhere;
  std::uint32_t number = 0;  // or the index of the field
};

struct LayoutField {
  Meaning meaning = Meaning::bytes;
  std::size_t size = 0;  // of a value; 0 if that varies
  Amount length;         // of a structure, how many members it has
  Amount count;
  std::string_view name;

  // Parses "TYPE(LENGTH)[COUNT] NAME", in which both amounts may be left out.
  static std::optional<LayoutField> parse(std::string_view line, std::size_t pointer_size);
};

// Where the first field with one of these names is, if all before it have a fixed size. `fields` has one a line.
std::optional<std::size_t> offset_of(std::string_view fields, std::size_t pointer_size,
                                     std::initializer_list<std::string_view> names);

}  // namespace tacho::etw
