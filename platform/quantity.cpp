#include "platform/quantity.hpp"

#include <span>

#include "platform/text.hpp"

namespace tacho {
namespace {

struct Unit {
  std::string_view spellings;
  std::uint64_t worth;
};

constexpr std::array kSizeUnits = {
    Unit{",b,byte,bytes", 1},        Unit{"k,kb,ki,kib", 1ULL << 10}, Unit{"m,mb,mi,mib", 1ULL << 20},
    Unit{"g,gb,gi,gib", 1ULL << 30}, Unit{"t,tb,ti,tib", 1ULL << 40},
};

constexpr std::array kTimeUnits = {
    Unit{"ns,nsec", 1},
    Unit{"us,usec,\u00b5s,\u03bcs", 1'000},
    Unit{"ms,msec", 1'000'000},
    Unit{"s,sec,secs,second,seconds", 1'000'000'000},
    Unit{"m,min,mins,minute,minutes", 60'000'000'000},
    Unit{"h,hr,hour,hours", 3'600'000'000'000},
    Unit{"d,day,days", 86'400'000'000'000},
};

std::optional<std::uint64_t> worth_of(std::string_view name, std::span<const Unit> units) {
  for (const Unit& unit : units) {
    for (std::string_view rest = unit.spellings; !rest.empty();) {
      if (equal_ignoring_case(take_until(rest, ","), name)) return unit.worth;
    }
  }
  return std::nullopt;
}

// Uses integer arithmetic, so that "16.6ms" is exact and the program's locale has no effect.
std::optional<std::uint64_t> parse_quantity(std::string_view text, std::span<const Unit> units) {
  constexpr std::uint64_t kLimit = 1ULL << 62;
  text = trim(text);
  std::string_view fraction = text.substr(0, text.find_first_not_of("0123456789."));
  const std::optional<std::uint64_t> worth = worth_of(trim(text.substr(fraction.size())), units);
  const std::string_view whole = take_until(fraction, ".");
  if (!worth || whole.size() + fraction.size() == 0 || fraction.find('.') != std::string_view::npos) return {};

  std::uint64_t count = 0;
  if ((!whole.empty() && !parse_number(whole, count)) || count >= kLimit / *worth) return std::nullopt;
  std::uint64_t part = 0;
  for (auto digit = fraction.rbegin(); digit != fraction.rend(); ++digit) {
    part = (part + static_cast<std::uint64_t>(*digit - '0') * *worth) / 10;
  }
  return count * *worth + part;
}

}  // namespace

std::optional<std::uint64_t> parse_size(std::string_view text) { return parse_quantity(text, kSizeUnits); }

std::optional<std::int64_t> parse_duration(std::string_view text) {
  if (trim(text) == "0") return 0;
  return parse_quantity(text, kTimeUnits);
}

}  // namespace tacho
