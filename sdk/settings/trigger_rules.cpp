#include "sdk/settings/trigger_rules.hpp"

#include <algorithm>
#include <bit>
#include <optional>

#include "platform/quantity.hpp"

namespace tacho {
namespace {

std::optional<TriggerRule> parse_rule(std::string_view text) {
  const std::size_t at = text.rfind('@');
  if (at == std::string_view::npos || at == 0) return std::nullopt;
  const std::optional<Nanos> limit = parse_duration(text.substr(at + 1));
  return limit ? std::optional(TriggerRule{text, trim(text.substr(0, at)), *limit}) : std::nullopt;
}

// Whether a comma after this text is part of a C++ name, as in "load<Mesh, 4>" and "Vector::operator,".
bool name_continues(std::string_view text) {
  const auto is_open = [text](char opening, char closing) {
    return std::ranges::count(text, opening) > std::ranges::count(text, closing);
  };
  return is_open('<', '>') || is_open('(', ')') || is_open('[', ']') || is_open('{', '}') || text.ends_with("operator");
}

}  // namespace

bool TriggerRules::parse(std::string_view list) {
  for (std::size_t searched = 0; !trim(list).empty();) {
    const std::size_t end = std::min(list.find(',', searched), list.size());
    const std::string_view text = trim(list.substr(0, end));
    const std::optional<TriggerRule> rule = parse_rule(text);
    if (!rule && end < list.size() && name_continues(text)) {
      searched = end + 1;
      continue;
    }
    if (!text.empty()) {
      if (!rule || count_ == kMaxRules) return false;
      unused_ |= 1U << count_;
      rules_[count_++] = *rule;
    }
    list.remove_prefix(std::min(end + 1, list.size()));
    searched = 0;
  }
  return true;
}

TriggerRules::Index TriggerRules::strictest_for(std::string_view name) const {
  Index strictest = kNone;
  for (Index index = 0; index < count_; ++index) {
    if (!matches(rules_[index].pattern, name)) continue;
    if ((unused() >> index & 1) != 0) unused_.fetch_and(~(1U << index), std::memory_order_relaxed);
    if (strictest == kNone || rules_[index].limit < rules_[strictest].limit) strictest = index;
  }
  return strictest;
}

Message TriggerRules::describe_unused() const {
  Message sentence;
  for (std::uint32_t left = unused(); left != 0; left &= left - 1) {
    sentence.append(sentence.empty() ? "TACHO_TRIGGER: no frame, scope or span has matched the name in " : ", ",
                    Quoted{rules_[std::countr_zero(left)].text});
  }
  return sentence;
}

}  // namespace tacho
