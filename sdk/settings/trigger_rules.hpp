// The rules of TACHO_TRIGGER.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "formats/time.hpp"
#include "platform/text.hpp"

namespace tacho {

struct TriggerRule {
  std::string_view text;     // as it was written: "main@20ms"
  std::string_view pattern;  // "main"
  Nanos limit = 0;
};

// Once the rules are parsed, any thread may use them at any time.
class TriggerRules {
 public:
  using Index = std::uint8_t;
  static constexpr std::size_t kMaxRules = 32;
  static constexpr Index kNone = 0xff;

  // Takes items of the form NAME@DURATION between commas, and points into `list`. False if one is malformed, or there
  // are too many.
  bool parse(std::string_view list);

  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] const TriggerRule& operator[](Index index) const { return rules_[index]; }

  // Returns the matching rule with the lowest limit, or kNone. Every rule that matches counts as used from then on.
  [[nodiscard]] Index strictest_for(std::string_view name) const;

  // A bit for each rule that has matched no name so far.
  [[nodiscard]] std::uint32_t unused() const { return unused_.load(std::memory_order_relaxed); }
  // A sentence that names those rules; empty if there are none.
  [[nodiscard]] Message describe_unused() const;

 private:
  std::array<TriggerRule, kMaxRules> rules_{};
  Index count_ = 0;
  mutable std::atomic<std::uint32_t> unused_ = 0;  // publishes nothing else
};

}  // namespace tacho
