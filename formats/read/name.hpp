// What makes two events count as the same thing, and so share a row of a report.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

namespace tacho {

// Stands for one Name. They are numbered from 0 in the order in which they are met, so that tables can be arrays.
using NameId = std::uint32_t;
constexpr NameId kEmptyName = 0;

// The first three are listed together, as scopes.
enum class NameKind : std::uint8_t { scope, async_span, span, frame, counter, instant, flow, lock, pool, other };

// The category of an event that was given none.
constexpr std::string_view kDefaultCategory = "default";

// The category of the scopes that wait by design, as for a vertical blank or the next request.
constexpr std::string_view kIdleCategory = "idle";

// Names of different traces can be compared. The text is valid as long as the Trace that gave it.
struct Name {
  std::string_view text;
  std::string_view category = kDefaultCategory;
  NameKind kind = NameKind::other;
  std::string_view variant = {};  // the unit of a counter, the track of a span with given times, or "async"

  auto operator<=>(const Name&) const = default;  // NOLINT(modernize-use-nullptr)

  // "CATEGORY/TEXT@VARIANT", with only the parts that are asked for and present.
  [[nodiscard]] std::string spelled(bool with_category, bool with_variant) const {
    std::string spelling = with_category ? std::string(category).append("/").append(text) : std::string(text);
    return with_variant && !variant.empty() ? spelling.append("@").append(variant) : spelling;
  }

  // Whether `test` accepts one of the ways in which a user may write this name.
  template <class Test>
  [[nodiscard]] bool has_spelling(const Test& test) const {
    return test(text) || test(spelled(true, false)) || test(spelled(false, true)) || test(spelled(true, true));
  }
};

}  // namespace tacho
