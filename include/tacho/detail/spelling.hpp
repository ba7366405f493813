// Finds which of a macro's arguments are string literals, from their source text. Their types cannot tell a literal
// from an array, which may change from one event to the next. Where the spelling is misread, as with a comma between <
// and >, text is copied with each event.
#ifndef TACHO_DETAIL_SPELLING_HPP
#define TACHO_DETAIL_SPELLING_HPP

#include <tacho/detail/abi.h>

namespace tacho::detail {

// The number of arguments times this, plus a bit for each that is a string literal.
constexpr uint64_t kOneArgument = uint64_t{1} << 40;

constexpr const char* end_of_quoted(const char* at) {
  const char quote = *at;
  for (++at; *at != quote && *at != '\0'; ++at) {
    if (*at == '\\' && at[1] != '\0') ++at;
  }
  return *at == '\0' ? at - 1 : at;
}

constexpr uint64_t spelling_of(const char* at) {
  uint64_t spelling = 0;
  for (uint64_t bit = 1; *at != '\0'; bit = (bit << 1) % kOneArgument) {
    bool literal = true;
    for (int depth = 0; *at != '\0' && (*at != ',' || depth != 0); ++at) {
      literal = literal && (*at == '"' || *at == ' ');
      if (*at == '"' || (*at == '\'' && at[1] != '\0' && (at[1] == '\\' || at[2] == '\''))) {
        at = end_of_quoted(at);
      } else {
        depth += static_cast<int>(*at == '(' || *at == '[' || *at == '{') -
                 static_cast<int>(*at == ')' || *at == ']' || *at == '}');
      }
    }
    if (*at == ',') ++at;
    spelling += kOneArgument + (literal ? bit : 0);
  }
  return spelling;
}

constexpr bool is_literal(uint64_t spelling, uint64_t argument) {
  return argument < 40 && (spelling >> argument & 1) != 0;
}
constexpr bool is_last_literal(uint64_t spelling) { return is_literal(spelling, spelling / kOneArgument - 1); }
constexpr bool is_only_a_literal(uint64_t spelling) { return spelling == 0 || spelling == kOneArgument + 1; }

// The pairs come after `before` other arguments.
constexpr bool has_literal_keys(uint64_t spelling, uint64_t before, uint64_t pairs) {
  for (uint64_t pair = 0; pair < pairs; ++pair) {
    if (!is_literal(spelling, before + 2 * pair)) return false;
  }
  return pairs == 0 || spelling / kOneArgument == before + 2 * pairs;
}

}  // namespace tacho::detail

#endif
