// The conditions of `--where`, which choose frames, spans and scopes by their arguments.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/wording/argument_text.hpp"
#include "formats/read/argument.hpp"

namespace tacho {

class ArgumentFilter {
 public:
  // Adds a condition: KEY=VALUE or KEY!=VALUE, where `*` in the value is any text, or KEY<N, KEY>N, KEY<=N or KEY>=N.
  // Throws std::runtime_error if it is malformed.
  void add(std::string_view condition);

  [[nodiscard]] bool empty() const { return conditions_.empty(); }

  // Whether all conditions hold. None holds if its key is absent, not even one with `!=`.
  [[nodiscard]] bool accepts(std::span<const Argument> arguments) const;

  // The key of each condition.
  [[nodiscard]] std::vector<std::string> keys() const;

 private:
  struct Condition {
    std::string key;
    std::string value;
    std::optional<long double> number;  // if the value is one
    bool accepts_less;
    bool accepts_equal;
    bool accepts_greater;

    [[nodiscard]] bool holds_for(const Argument& argument) const;
  };

  std::vector<Condition> conditions_;
};

// An integer in decimal or with "0x", which is exact, or a finite real number such as "-1.5" or "2e6".
std::optional<long double> parse_any_number(std::string_view text);

}  // namespace tacho
