#include "analysis/wording/units.hpp"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <chrono>
#include <cmath>

#include "formats/signals.hpp"

namespace tacho {
namespace {

// Three significant digits, in the first unit that keeps the number below 1000.
std::string scaled(double value, double step, const std::array<const char*, 4>& units) {
  std::size_t unit = 0;
  for (; std::abs(value) >= 999.5 && unit + 1 < units.size(); ++unit) value /= step;
  const double size = std::abs(value);
  const int decimals = unit == 0 ? 0 : static_cast<int>(size < 99.95) + static_cast<int>(size < 9.995);
  return fmt::format("{:.{}f} {}", value, decimals, units[unit]);
}

}  // namespace

std::string show_duration(std::optional<Nanos> duration) {
  return duration ? scaled(static_cast<double>(*duration), 1000, {"ns", "us", "ms", "s"}) : "-";
}

std::string show_time(Nanos since_start) {
  const auto micros = std::chrono::floor<std::chrono::microseconds>(std::chrono::nanoseconds(since_start)).count();
  return fmt::format("{}{}.{:0{}} s", micros < 0 ? "-" : "", std::abs(micros) / 1'000'000, std::abs(micros) % 1'000'000,
                     kTimeDecimals);
}

std::string show_time_before_end(Nanos before_end) {
  Nanos last_digit = 1;
  while (before_end / last_digit >= 1000 && last_digit < kSecond) last_digit *= 10;
  return show_duration(-(before_end / last_digit + (before_end % last_digit > 0 ? 1 : 0)) * last_digit);
}

std::string show_size(std::uint64_t bytes) {
  return scaled(static_cast<double>(bytes), 1024, {"B", "KiB", "MiB", "GiB"});
}

// The exports call this for each event with an id, and fmt::format() takes several times as long.
std::string hex(std::uint64_t value) {
  std::array<char, 18> text = {'0', 'x'};
  return {text.data(), std::to_chars(text.data() + 2, text.data() + text.size(), value, 16).ptr};
}

std::string hex(const Id& id) { return id.high == 0 ? hex(id.low) : fmt::format("0x{:016x}{:016x}", id.high, id.low); }

std::string show_count(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", show_count(count / 1000), count % 1000);
}

std::string show_count(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", show_count(count), noun, count == 1 ? "" : "s");
}

std::string show_date(Nanos since_1970, DatePrecision precision) {
  const std::chrono::sys_seconds time{std::chrono::floor<std::chrono::seconds>(std::chrono::nanoseconds(since_1970))};
  const auto day = std::chrono::floor<std::chrono::days>(time);
  const std::chrono::year_month_day date(day);
  const std::chrono::hh_mm_ss clock(time - day);
  const std::string fraction =
      precision == DatePrecision::nanoseconds ? fmt::format(".{:09}", (since_1970 % kSecond + kSecond) % kSecond) : "";
  return fmt::format("{}-{:02}-{:02}T{:02}:{:02}:{:02}{}Z", int{date.year()}, unsigned{date.month()},
                     unsigned{date.day()}, clock.hours().count(), clock.minutes().count(), clock.seconds().count(),
                     fraction);
}

std::string show_signal(int number) {
  const auto index = static_cast<std::size_t>(number) - 1;
  return index < kSignalNames.size() ? fmt::format("SIG{}", kSignalNames[index]) : fmt::format("signal {}", number);
}

}  // namespace tacho
