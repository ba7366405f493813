#include "collectors/selection/provider_selection.hpp"

#include <algorithm>
#include <limits>
#include <optional>

namespace tacho {
namespace {

constexpr std::array<std::string_view, 5> kLevelsFromOne = {"critical", "error", "warning", "info", "verbose"};

// Parses a level or a mask of keywords. An empty text and 0 both select everything, as they do for most providers.
template <class Number>
std::optional<Number> threshold(std::string_view text) {
  Number number = 0;
  if (!text.empty() && !parse_decimal_or_hex(text, number)) return std::nullopt;
  return number == 0 ? std::numeric_limits<Number>::max() : number;
}

std::optional<std::uint8_t> level_of(std::string_view text) {
  for (std::size_t index = 0; index < kLevelsFromOne.size(); ++index) {
    if (equal_ignoring_case(text, kLevelsFromOne[index])) return static_cast<std::uint8_t>(index + 1);
  }
  return threshold<std::uint8_t>(text);
}

}  // namespace

bool ProviderSelection::choose(std::string_view text, bool add, bool stacks) {
  std::string_view name = trim(take_until(text, ":"));
  if (name.starts_with('{') && name.ends_with('}')) name = trim(name.substr(1, name.size() - 2));
  const bool only_named = trim(text).empty();
  const std::optional<std::uint8_t> level = level_of(trim(take_until(text, ":")));
  const std::optional<std::uint64_t> keywords = threshold<std::uint64_t>(trim(text));
  if (name.empty() || name == "*" || name.size() > kLongestName || !level || !keywords) return false;

  std::size_t index = 0;
  while (index < count_ && !equal_ignoring_case(name_of(providers_[index]), name)) ++index;
  const bool is_new = index == count_;
  if (!add) {
    if (is_new) return true;
    providers_[index].stacks = false;
    if (stacks) return true;
    for (--count_; index < count_; ++index) providers_[index] = providers_[index + 1];
    return true;
  }

  if (is_new) {
    if (count_ == kMost) return false;
    providers_[count_++] = {.name_at = static_cast<std::uint16_t>(names_.view().size()),
                            .name_size = static_cast<std::uint8_t>(name.size())};
    names_.append(name);
  }
  Provider& provider = providers_[index];
  provider.stacks |= stacks;
  if (is_new || !stacks || !only_named) {
    provider.level = std::max(provider.level, *level);
    provider.keywords |= *keywords;
  }
  return !names_.overflowed();
}

}  // namespace tacho
