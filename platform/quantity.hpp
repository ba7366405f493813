// Sizes and durations as people type them. Letter case and spaces do not matter, and a fraction may follow a point.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace tacho {

// Bytes, from "4096", "64k", "8 MB" or "1.5GiB". Every unit is a power of 1024.
std::optional<std::uint64_t> parse_size(std::string_view text);

// Nanoseconds, from "250us", "16.6 ms" or "2min". Only "0" needs no unit.
std::optional<std::int64_t> parse_duration(std::string_view text);

}  // namespace tacho
