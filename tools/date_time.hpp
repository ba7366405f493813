// Reads a date and time in the forms that logs use. docs/command.md lists them.
#pragma once

#include <optional>
#include <string_view>

#include "formats/time.hpp"

namespace tacho {

struct DateTime {
  Nanos since_1970 = 0;
  Nanos precision = kSecond;  // what the last digit is worth
};

// Whatever the text leaves open (the day, the year, summer time, or the unit of a Unix time) is chosen so that the
// result is as close as possible to `reference`, in nanoseconds since 1970. A time without a zone is local.
std::optional<DateTime> parse_date_time(std::string_view text, Nanos reference);

}  // namespace tacho
