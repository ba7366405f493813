// The etw: items of TACHO_COLLECT.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "platform/text.hpp"

namespace tacho {

class ProviderSelection {
 public:
  static constexpr std::size_t kMost = 512;
  static constexpr std::size_t kLongestName = 255;

  struct Provider {
    std::uint64_t keywords = 0;
    std::uint16_t name_at = 0;
    std::uint8_t name_size = 0;
    std::uint8_t level = 0;
    bool stacks = false;
  };

  // Parses "PROVIDER[:LEVEL[:KEYWORDS]]". One that is given again gets the higher level and the keywords of both.
  // Returns false if it is bad, or one too many.
  bool choose(std::string_view text, bool add, bool stacks);

  [[nodiscard]] std::span<const Provider> all() const { return std::span(providers_).first(count_); }
  [[nodiscard]] bool any() const { return count_ != 0; }
  // A GUID without braces, a registered name, or * and a name to hash.
  [[nodiscard]] std::string_view name_of(const Provider& provider) const {
    return names_.view().substr(provider.name_at, provider.name_size);
  }

 private:
  std::size_t count_ = 0;
  std::array<Provider, kMost> providers_{};
  FixedText<24 << 10> names_;
};

}  // namespace tacho
