#include "analysis/model/argument_filter.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <stdexcept>

#include "analysis/wording/text.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

struct Operator {
  std::string_view sign;
  bool less;
  bool equal;
  bool greater;
};

// A sign comes before any shorter one that it starts with.
constexpr std::array<Operator, 7> kOperators = {{{"!=", true, false, true},
                                                 {"<=", true, true, false},
                                                 {">=", false, true, true},
                                                 {"==", false, true, false},
                                                 {"=", false, true, false},
                                                 {"<", true, false, false},
                                                 {">", false, false, true}}};

// Unlike names, values are data, so letter case matters.
bool matches_value(std::string_view pattern, std::string_view text) {
  const std::size_t last_star = pattern.rfind('*');
  if (last_star == std::string_view::npos) return pattern == text;
  const std::string_view suffix = pattern.substr(last_star + 1);
  if (!text.ends_with(suffix)) return false;
  text.remove_suffix(suffix.size());
  pattern = pattern.substr(0, last_star);
  for (bool is_prefix = true; !pattern.empty(); is_prefix = false) {
    const std::string_view piece = take_until(pattern, "*");
    const std::size_t at = text.find(piece);
    if (at == std::string_view::npos || (is_prefix && at != 0)) return false;
    text.remove_prefix(at + piece.size());
  }
  return true;
}

bool has_text(const Argument& argument, std::string_view pattern) {
  if (argument.type == FieldType::string && !argument.cut && !argument.null)
    return matches_value(pattern, argument.bytes);
  const std::string text = argument_text(argument);
  // Logs write a 128-bit id without "0x", and in either case.
  if (argument.type == FieldType::id128) return matches(pattern, text) || matches(pattern, text.substr(2));
  return matches_value(pattern, text);
}

}  // namespace

std::optional<long double> parse_any_number(std::string_view text) {
  text = trim(text);
  if (std::int64_t integer = 0; parse_number(text, integer)) return integer;
  if (std::uint64_t integer = 0; parse_decimal_or_hex(text, integer)) return integer;
  double real = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), real);
  if (error != std::errc() || end != text.data() + text.size() || !std::isfinite(real)) return std::nullopt;
  return real;
}

void ArgumentFilter::add(std::string_view condition) {
  const std::size_t at = std::min({condition.find_first_of("=<>"), condition.find("!="), condition.size()});
  const std::string_view key = trim(condition.substr(0, at));
  const auto found = std::ranges::find_if(
      kOperators, [&](const Operator& each) { return condition.substr(at).starts_with(each.sign); });
  if (key.empty() || found == kOperators.end()) {
    throw std::runtime_error(fmt::format(
        "--where: '{}' is not a condition such as route=/api/*, status!=200 or 'bytes>4096'; a shell needs quotes "
        "around < and >",
        label(condition)));
  }
  std::string_view value = condition.substr(at + found->sign.size());
  // Spaces after the sign are layout only if there are spaces before it too.
  if (condition[at - 1] == ' ') value = trim(value);
  const std::optional<long double> number = parse_any_number(value);
  if (found->less != found->greater && !number) {
    throw std::runtime_error(fmt::format("--where: {} needs a number, and '{}' is not one", found->sign, label(value)));
  }
  conditions_.push_back({std::string(key), std::string(value), number, found->less, found->equal, found->greater});
}

bool ArgumentFilter::Condition::holds_for(const Argument& argument) const {
  const bool tests_equality = accepts_less == accepts_greater;
  if (tests_equality && !(number && argument.is_number())) return has_text(argument, value) == accepts_equal;
  // A string such as "404" can be compared by size too.
  const std::optional<long double> actual =
      argument.is_number() ? argument.as_number() : parse_any_number(argument.bytes);
  if (!actual || !number) return false;
  const long double wanted = argument.type == FieldType::single ? static_cast<float>(*number) : *number;
  if (tests_equality) return (*actual == wanted) == accepts_equal;
  return (*actual < wanted && accepts_less) || (*actual == wanted && accepts_equal) ||
         (*actual > wanted && accepts_greater);
}

bool ArgumentFilter::accepts(std::span<const Argument> arguments) const {
  return std::ranges::all_of(conditions_, [&](const Condition& condition) {
    const Argument* argument = find_argument(arguments, condition.key);
    return argument != nullptr && condition.holds_for(*argument);
  });
}

std::vector<std::string> ArgumentFilter::keys() const {
  std::vector<std::string> keys;
  keys.reserve(conditions_.size());
  for (const Condition& condition : conditions_) keys.push_back(condition.key);
  return keys;
}

}  // namespace tacho
