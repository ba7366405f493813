#include "analysis/kernel/tracepoint_format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr std::size_t kLongestListed = 16;

bool is_number_size(std::size_t size) { return std::has_single_bit(size) && size <= sizeof(std::uint64_t); }

std::string_view part_of(std::string_view record, std::size_t offset, std::size_t size) {
  return record.substr(std::min(offset, record.size()), size);
}

std::uint64_t number_in(std::string_view bytes, bool is_signed) {
  std::uint64_t number = 0;
  bytes.copy(reinterpret_cast<char*>(&number), sizeof number);
  if (!is_signed || bytes.empty()) return number;
  const std::size_t spare = 64 - 8 * bytes.size();
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(number << spare) >> spare);
}

// Parses a part of a field's line, such as "\toffset:8;".
std::size_t take_number(std::string_view& line) {
  take_until(line, ":");
  std::size_t number = ~std::size_t{0};
  parse_number(take_until(line, ";"), number);
  return number;
}

}  // namespace

// A line is "\tfield:char comm[16];\toffset:8;\tsize:16;\tsigned:0;".
TracepointFormat::TracepointFormat(std::string_view format) {
  bool parsed = false;
  for (std::string_view rest = format; !rest.empty();) {
    std::string_view line = trim(take_until(rest, "\n"));
    if (take_until(line, ":") != "field") continue;
    parsed = true;
    std::string_view declared = trim(take_until(line, ";"));
    Field field{.offset = take_number(line), .size = take_number(line), .is_signed = take_number(line) == 1};
    field.is_array = declared.find('[') != std::string_view::npos;
    if (declared.ends_with(']') && field.is_array) {
      std::string_view length = declared.substr(declared.rfind('[') + 1);
      declared = declared.substr(0, declared.rfind('['));
      parse_number(take_until(length, "]"), field.length);
    }
    field.name = declared.substr(declared.find_last_of(" *") + 1);
    field.type = declared.substr(0, declared.size() - field.name.size());
    field.is_pointer = field.type.find('*') != std::string_view::npos;
    field.is_relative = field.type.starts_with("__rel_loc");
    field.is_dynamic = field.is_relative || field.type.starts_with("__data_loc");
    field.is_string = field.is_array && !field.is_pointer;
    if (!field.name.starts_with("common_")) add_parts(field);
  }
  if (!parsed) parts_.push_back({"record", FieldType::binary, 0, 0});
}

void TracepointFormat::add_parts(const Field& field) {
  const std::size_t offset = field.offset;
  const std::size_t size = field.size;
  if (offset > kLargestRecord || size > kLargestRecord) return;
  // An array of u8 or unsigned char, such as an address, is not text.
  const std::string_view type = field.type;
  const bool text =
      field.is_string && type.find("char") != std::string_view::npos && type.find("unsigned") == std::string_view::npos;
  const FieldType bytes = text ? FieldType::string : FieldType::binary;
  FieldType number = field.is_signed ? FieldType::signed_integer : FieldType::unsigned_integer;
  if (field.is_pointer) number = FieldType::pointer;

  if (field.is_dynamic) {
    parts_.push_back({std::string(field.name), bytes, offset, sizeof(std::uint32_t), true, field.is_relative});
  } else if (!field.is_array) {
    parts_.push_back({std::string(field.name), is_number_size(size) ? number : FieldType::binary, offset, size});
  } else if (const std::size_t each = field.length == 0 ? 0 : size / field.length;
             each > 1 && is_number_size(each) && field.length <= kLongestListed) {
    for (std::size_t i = 0; i < field.length; ++i)
      parts_.push_back({fmt::format("{}[{}]", field.name, i), number, offset + i * each, each});
  } else {
    parts_.push_back({std::string(field.name), bytes, offset, size});
  }
}

void TracepointFormat::decode(std::string_view record, std::vector<Argument>& into) const {
  into.clear();
  for (const Part& part : parts_) {
    std::string_view bytes = part_of(record, part.offset, part.size == 0 ? record.size() : part.size);
    if (part.indirect) {
      const std::uint64_t place = number_in(bytes, false);
      bytes = part_of(record, (place & 0xffff) + (part.relative ? part.offset + part.size : 0), place >> 16);
    }
    Argument& argument = into.emplace_back();
    argument.key = part.key;
    argument.type = part.type;
    if (storage_of(part.type) == FieldStorage::integer) {
      argument.bits = number_in(bytes, part.type == FieldType::signed_integer);
      argument.null = bytes.size() < part.size;
    } else {
      argument.bytes = part.type == FieldType::string ? bytes.substr(0, bytes.find('\0')) : bytes;
    }
  }
}

}  // namespace tacho
