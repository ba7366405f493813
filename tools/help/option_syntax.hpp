// How an option is typed.
#pragma once

#include <string_view>
#include <vector>

#include "platform/text.hpp"
#include "tools/command.hpp"

namespace tacho {

inline bool is_positional(const Option& option) { return !option.names.starts_with('-'); }
inline bool takes_value(const Option& option) { return !std::holds_alternative<bool*>(option.target); }
inline bool is_repeatable(const Option& option) {
  return std::holds_alternative<std::vector<std::string>*>(option.target);
}

// Such as "-o" and "--output". They point into `option`.
inline std::vector<std::string_view> spellings_of(const Option& option) {
  std::vector<std::string_view> spellings;
  for (std::string_view rest = option.names; !rest.empty();) spellings.push_back(take_until(rest, ","));
  return spellings;
}

// What stands for the value in a usage line, such as "OUT", "FILE [NAME]" or "PID|FILE".
inline std::string placeholder_of(const Option& option) {
  if (!is_positional(option)) return option.value_name;
  const bool needs_space = !option.value_name.empty() && !option.value_name.starts_with('|');
  return option.names + (needs_space ? " " : "") + option.value_name;
}

}  // namespace tacho
