#include "analysis/gates/numbers.hpp"

#include <fmt/format.h>

#include <cmath>

#include "analysis/model/argument_filter.hpp"
#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "platform/quantity.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

bool is_duration(Number value, std::string_view unit) { return unit == kNanoseconds && std::abs(value) < 0x1p62L; }
bool fits_integer(Number value) { return value >= -0x1p63L && std::round(value) < 0x1p64L; }
bool is_whole(Number value) { return fits_integer(value) && value == std::round(value); }

template <class Parse>
std::optional<Number> converted(std::string_view text, std::string_view unit, Parse parse) {
  const auto amount = parse(text);
  const auto one = parse("1" + std::string(unit));
  if (!amount || !one) return std::nullopt;
  if (const auto whole = *amount / *one; whole * *one == *amount) return static_cast<Number>(whole);
  return static_cast<double>(*amount) / static_cast<double>(*one);
}

}  // namespace

std::optional<double> parse_real(std::string_view text) {
  const std::optional<Number> number = parse_any_number(text);
  return number ? std::optional(static_cast<double>(*number)) : std::nullopt;
}

std::optional<Number> parse_in_unit(std::string_view text, std::string_view unit) {
  text = trim(text);
  if (text.empty()) return std::nullopt;
  if (unit == kNanoseconds) return converted(text, unit, parse_duration);
  if (const std::optional<Number> bare = parse_any_number(text)) return bare;
  if (text.size() > unit.size() && equal_ignoring_case(text.substr(text.size() - unit.size()), unit)) {
    if (const std::optional<Number> own = parse_any_number(text.substr(0, text.size() - unit.size()))) return own;
  }
  if (const std::optional<Number> time = converted(text, unit, parse_duration)) return time;
  // Without a unit of bytes, "10k" is refused: the user would not expect it to mean 10,240.
  return unit.empty() && lower(text.back()) != 'b' ? std::nullopt : converted(text, unit, parse_size);
}

std::string show_in_unit(std::optional<Number> value, std::string_view unit) {
  if (!value) return "-";
  if (is_duration(*value, unit)) return show_duration(std::llround(*value));
  const Number size = std::abs(*value);
  const bool as_integer = is_whole(size) || (fits_integer(size) && size >= 1000);
  const std::string number = as_integer
                                 ? (*value < 0 ? "-" : "") + show_count(static_cast<std::uint64_t>(std::round(size)))
                                 : fmt::format("{:.4g}", static_cast<double>(*value));
  return unit.empty() ? number : number + " " + label(unit);
}

bool is_shown_as_integer(Number value, std::string_view unit) { return is_duration(value, unit) || is_whole(value); }

}  // namespace tacho
