#include <re2/re2.h>

#include "analysis/kernel/regex.hpp"

namespace tacho {

Regex::Regex(const std::string& pattern) : compiled_(std::make_shared<RE2>(pattern, RE2::Quiet)) {}

bool Regex::has_group() const { return compiled_->NumberOfCapturingGroups() >= 1; }

std::optional<std::string> Regex::search(const std::string& text) const {
  std::string group;
  const bool found = has_group() ? RE2::PartialMatch(text, *compiled_, &group) : RE2::PartialMatch(text, *compiled_);
  return found ? std::optional(group) : std::nullopt;
}

}  // namespace tacho
