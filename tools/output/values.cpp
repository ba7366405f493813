#include "tools/output/values.hpp"

#include "analysis/wording/text.hpp"

namespace tacho {

void write_value(JsonWriter& json, const Argument& argument) {
  if (argument.null) return json.value(nullptr);
  switch (argument.type) {
    case FieldType::signed_integer:
      return json.value(argument.as_signed());
    case FieldType::boolean:
      return json.value(argument.bits != 0);
    case FieldType::pointer:
      return json.value(hex(argument.bits));
    case FieldType::single:
      return json.value(static_cast<float>(argument.as_double()));
    default:
      break;
  }
  switch (storage_of(argument.type)) {
    case FieldStorage::bytes:
      if (argument.type == FieldType::string && !argument.cut) return json.value(argument.bytes);
      return json.value(bytes_text(argument));
    case FieldStorage::fixed:
      return json.value(argument.as_double());
    default:
      return json.value(argument.bits);
  }
}

void write_arguments(JsonWriter& json, std::span<const Argument> arguments) {
  for (const Argument& argument : arguments) write_value(json.key(argument.key), argument);
}

std::string show_value(const Argument& argument) {
  TextBuffer text;
  JsonWriter json(text);
  write_value(json, argument);
  const std::string_view value = text.text();
  const bool quotes_are_noise = argument.type != FieldType::string && value.starts_with('"');
  return label(quotes_are_noise ? value.substr(1, value.size() - 2) : value);
}

std::string show_arguments(std::span<const Argument> arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    text += fmt::format("{}{}={}", text.empty() ? "" : " ", label(argument.key), show_value(argument));
  }
  return text;
}

}  // namespace tacho
