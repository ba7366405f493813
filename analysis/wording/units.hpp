// Formats durations, sizes, counts and the like for people to read.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "formats/read/argument.hpp"
#include "formats/time.hpp"

namespace tacho {

std::string show_duration(std::optional<Nanos> duration);            // "12.3 ms", or "-" for one that was not measured
std::string show_size(std::uint64_t bytes);                          // "1.50 MiB"
std::string show_count(std::uint64_t count);                         // "1,234,567"
std::string show_count(std::uint64_t count, std::string_view noun);  // "1 event", "2 events"
std::string show_signal(int number);                                 // "SIGSEGV"

// ISO 8601, in UTC: "2027-01-02T12:31:31Z", or "2027-01-02T12:31:31.123456789Z".
enum class DatePrecision : std::uint8_t { seconds, nanoseconds };
std::string show_date(Nanos since_1970, DatePrecision precision = DatePrecision::seconds);

std::string hex(std::uint64_t value);  // "0x2a"
std::string hex(const Id& id);

// These two round down, so that a range which starts at the time shown includes the event.
constexpr std::size_t kTimeDecimals = 6;
std::string show_time(Nanos since_start);            // "1.234567 s"
std::string show_time_before_end(Nanos before_end);  // "-12.4 ms"

}  // namespace tacho
