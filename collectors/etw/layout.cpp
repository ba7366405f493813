#include "collectors/etw/layout.hpp"

#include <algorithm>
#include <array>

#include "platform/text.hpp"

namespace tacho::etw {
namespace {

constexpr std::size_t kAsPointer = ~std::size_t{0};

struct LayoutType {
  std::string_view name;
  Meaning meaning;
  std::size_t size;
};

constexpr std::array<LayoutType, 30> kTypes = {{
    {"u8", Meaning::unsigned_number, 1},
    {"u16", Meaning::unsigned_number, 2},
    {"u32", Meaning::unsigned_number, 4},
    {"u64", Meaning::unsigned_number, 8},
    {"size", Meaning::unsigned_number, kAsPointer},
    {"i8", Meaning::signed_number, 1},
    {"i16", Meaning::signed_number, 2},
    {"i32", Meaning::signed_number, 4},
    {"i64", Meaning::signed_number, 8},
    {"x8", Meaning::hex, 1},
    {"x16", Meaning::hex, 2},
    {"x32", Meaning::hex, 4},
    {"x64", Meaning::hex, 8},
    {"ptr", Meaning::hex, kAsPointer},
    {"f32", Meaning::real, 4},
    {"f64", Meaning::real, 8},
    {"bool8", Meaning::boolean, 1},
    {"bool32", Meaning::boolean, 4},
    {"port", Meaning::port, 2},
    {"ipv4", Meaning::ipv4, 4},
    {"ipv6", Meaning::ipv6, 16},
    {"guid", Meaning::guid, 16},
    {"filetime", Meaning::file_time, 8},
    {"systemtime", Meaning::system_time, 16},
    {"sid", Meaning::sid, 0},
    {"tokensid", Meaning::token_sid, 0},
    {"str", Meaning::text, 0},
    {"wstr", Meaning::wide_text, 0},
    {"bin", Meaning::bytes, 0},
    {"struct", Meaning::structure, 0},
}};

constexpr std::array<std::pair<std::string_view, Amount::From>, 4> kAmountWords = {{
    {"u16", Amount::From::u16},
    {"u16be", Amount::From::u16_big_endian},
    {"u32", Amount::From::u32},
    {"*", Amount::From::rest},
}};

// Returns false if the text starts with the first of the two brackets, and no amount follows.
bool take_amount(std::string_view& text, std::string_view brackets, Amount& amount) {
  if (!text.starts_with(brackets[0])) return true;
  text.remove_prefix(1);
  const std::string_view word = take_until(text, brackets.substr(1));
  for (const auto& [known, from] : kAmountWords) {
    if (word != known) continue;
    amount.from = from;
    return true;
  }
  amount.from = word.starts_with('#') ? Amount::From::field : Amount::From::number;
  return parse_number(word.substr(word.starts_with('#') ? 1 : 0), amount.number);
}

}  // namespace

std::optional<LayoutField> LayoutField::parse(std::string_view line, std::size_t pointer_size) {
  std::string_view shape = take_until(line, " ");
  const auto type = std::ranges::find(kTypes, shape.substr(0, shape.find_first_of("([")), &LayoutType::name);
  if (type == kTypes.end()) return std::nullopt;
  shape.remove_prefix(type->name.size());
  LayoutField field{type->meaning, type->size == kAsPointer ? pointer_size : type->size, {}, {}, line};
  if (!take_amount(shape, "()", field.length) || !take_amount(shape, "[]", field.count) || !shape.empty())
    return std::nullopt;
  return field;
}

std::optional<std::size_t> offset_of(std::string_view fields, std::size_t pointer_size,
                                     std::initializer_list<std::string_view> names) {
  for (std::size_t offset = 0; !fields.empty();) {
    const std::optional<LayoutField> field = LayoutField::parse(take_until(fields, "\n"), pointer_size);
    if (!field || field->size == 0 || field->count.from != Amount::From::nowhere) break;
    if (std::ranges::find(names, field->name) != names.end()) return offset;
    offset += field->size;
  }
  return std::nullopt;
}

}  // namespace tacho::etw
