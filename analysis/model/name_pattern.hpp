// Which names a user means by what they typed.
#pragma once

#include <string_view>

#include "formats/read/name.hpp"
#include "platform/text.hpp"

namespace tacho {

// Whether `typed`, such as "read" or "net/read", is one of the ways to write the name.
inline bool is_named_exactly(std::string_view typed, const Name& name) {
  return name.has_spelling([typed](std::string_view spelling) { return spelling == typed; });
}

// `*` is any text, and letter case does not matter. A pattern covers the category or the variant only if it has their
// separator, since "net*" would otherwise take in all of the category `net`.
inline bool matches_name(std::string_view pattern, const Name& name) {
  const bool has_category = pattern.find('/') != std::string_view::npos;
  const bool has_variant = pattern.find('@') != std::string_view::npos;
  const auto fits = [&](bool with_category, bool with_variant) {
    return matches(pattern, name.spelled(with_category, with_variant));
  };
  return fits(false, false) || fits(has_category, false) || fits(false, has_variant) || fits(has_category, has_variant);
}

}  // namespace tacho
