// The gates' values, as people type and read them.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/summary/distribution.hpp"

namespace tacho {

constexpr std::string_view kNanoseconds = "ns";

// A finite number, such as "-1.5" or "2e6".
std::optional<double> parse_real(std::string_view text);

// Parses a number in `unit`, or converts it from another unit of time or size. A duration must have its unit, since
// nobody means nanoseconds by a bare number.
std::optional<Number> parse_in_unit(std::string_view text, std::string_view unit);

// Printable, and "-" for a value that was not measured.
std::string show_in_unit(std::optional<Number> value, std::string_view unit);

// Whether JSON has the value as an integer, as it has nanoseconds and whole numbers.
bool is_shown_as_integer(Number value, std::string_view unit);

}  // namespace tacho
