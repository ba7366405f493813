#include "analysis/kernel/regex.hpp"

namespace tacho {

Regex::Regex(const std::string& /*pattern*/) {}

bool Regex::has_group() const { return compiled_ != nullptr; }

std::optional<std::string> Regex::search(const std::string& /*text*/) const { return std::nullopt; }

}  // namespace tacho
