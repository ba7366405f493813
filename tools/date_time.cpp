#include "tools/date_time.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <ctime>
#include <vector>

#include "platform/text.hpp"

namespace tacho {
namespace {

constexpr Nanos kSecondsPerDay = 86'400;
constexpr Nanos kLatestSecond = (Nanos{1} << 62) / kSecond;

// What may come before the time of day. Y is the year, M the month's number, B its name, and D the day. A space stands
// for any number of spaces.
constexpr auto kDateLayouts =
    std::to_array<std::string_view>({"Y-M-DT", "Y-M-D ", "Y/M/D ", "D/B/Y:", "D B Y ", "B D ", ""});

// Each function of this class consumes what it has read if it returns true.
class Scanner {
 public:
  explicit Scanner(std::string_view text) : rest_(text) {}

  [[nodiscard]] bool at_end() const { return rest_.empty(); }

  bool word(std::string_view expected) {
    if (!equal_ignoring_case(rest_.substr(0, expected.size()), expected)) return false;
    rest_.remove_prefix(expected.size());
    return true;
  }

  bool spaces() {
    const bool found = rest_.starts_with(' ');
    rest_ = trim(rest_);
    return found;
  }

  template <class Integer>
  bool number(Integer& value, std::size_t fewest_digits, std::size_t most_digits) {
    const std::size_t digits = std::min({rest_.find_first_not_of("0123456789"), rest_.size(), most_digits});
    if (digits < fewest_digits || !parse_number(rest_.substr(0, digits), value)) return false;
    rest_.remove_prefix(digits);
    return true;
  }

  bool month_name(int& month) {
    constexpr std::string_view kNames = "janfebmaraprmayjunjulaugsepoctnovdec";
    for (month = 1; month <= 12; ++month) {
      if (word(kNames.substr(3 * static_cast<std::size_t>(month - 1), 3))) return true;
    }
    return false;
  }

  // Adds the fraction of a second to `time`, if one follows.
  void fraction(DateTime& time) {
    if (!word(".") && !word(",")) return;
    for (Nanos digit = 0; time.precision > 1 && number(digit, 1, 1);) time.since_1970 += digit * (time.precision /= 10);
  }

 private:
  std::string_view rest_;
};

struct CalendarTime {
  int year = 0;  // 0 if it was left out, as for the month
  int month = 0;
  int day = 0;
  int hour = 0;
  int minute = 0;
  int second = 0;
  DateTime fraction = {};
  std::optional<int> zone_minutes = {};  // east of UTC
};

bool scan_date(Scanner& in, std::string_view layout, CalendarTime& time) {
  return std::ranges::all_of(layout, [&](const char& part) {
    if (part == 'Y') return in.number(time.year, 4, 4) && time.year > 0;
    if (part == 'M') return in.number(time.month, 1, 2) && time.month > 0;
    if (part == 'B') return in.month_name(time.month);
    if (part == 'D') return in.number(time.day, 1, 2);
    return part == ' ' ? in.spaces() : in.word({&part, 1});
  });
}

bool scan_time_of_day(Scanner& in, CalendarTime& time) {
  if (!in.number(time.hour, 1, 2) || !in.word(":") || !in.number(time.minute, 2, 2)) return false;
  if (in.word(":")) {
    if (!in.number(time.second, 2, 2)) return false;
    in.fraction(time.fraction);
  } else {
    time.fraction.precision = 60 * kSecond;
  }
  return time.hour < 24 && time.minute < 60 && time.second <= 60;
}

bool scan_zone(Scanner& in, CalendarTime& time) {
  in.spaces();
  if (in.word("Z") || in.word("UTC") || in.word("GMT")) time.zone_minutes = 0;
  const int sign = in.word("+") ? 1 : in.word("-") ? -1 : 0;
  if (sign == 0) return true;
  int hours = 0;
  int minutes = 0;
  if (!in.number(hours, 2, 2)) return false;
  if ((in.word(":") || !in.at_end()) && !in.number(minutes, 2, 2)) return false;
  time.zone_minutes = sign * (60 * hours + minutes);
  return hours < 24 && minutes < 60;
}

// The seconds since 1970 at which clocks show `time` on this date. There are two in the hour that is repeated when
// summer time ends.
std::vector<Nanos> seconds_of(const CalendarTime& time, std::chrono::year_month_day date) {
  if (!date.ok()) return {};
  if (time.zone_minutes) {
    const Nanos days = std::chrono::sys_days(date).time_since_epoch().count();
    return {days * kSecondsPerDay + (time.hour * 60 + time.minute - *time.zone_minutes) * 60 + time.second};
  }
  std::vector<Nanos> seconds;
  for (const int is_summer_time : {0, 1}) {
    std::tm local{};
    local.tm_year = int{date.year()} - 1900;
    local.tm_mon = static_cast<int>(unsigned{date.month()}) - 1;
    local.tm_mday = static_cast<int>(unsigned{date.day()});
    local.tm_hour = time.hour;
    local.tm_min = time.minute;
    local.tm_isdst = is_summer_time;
    const std::time_t found = std::mktime(&local);
    if (found != -1 && local.tm_hour == time.hour && local.tm_min == time.minute)
      seconds.push_back(found + time.second);
  }
  return seconds;
}

std::optional<DateTime> nearest_instant(const CalendarTime& time, Nanos reference) {
  namespace chrono = std::chrono;
  const chrono::sys_days today{chrono::days(reference / kSecond / kSecondsPerDay)};
  std::optional<DateTime> nearest;
  for (const int step : {0, -1, 1}) {
    const chrono::year year =
        time.year != 0 ? chrono::year(time.year) : chrono::year_month_day(today).year() + chrono::years(step);
    const chrono::year_month_day date =
        time.month != 0 ? year / time.month / time.day : chrono::year_month_day(today + chrono::days(step));
    for (const Nanos second : seconds_of(time, date)) {
      const Nanos instant = std::clamp<Nanos>(second, 0, kLatestSecond) * kSecond + time.fraction.since_1970;
      if (!nearest || std::abs(instant - reference) < std::abs(nearest->since_1970 - reference))
        nearest = DateTime{instant, time.fraction.precision};
    }
  }
  return nearest;
}

std::optional<DateTime> parse_unix_time(std::string_view text, Nanos reference) {
  constexpr std::size_t kMinDigits = 9;  // a shorter number is more likely a duration without its unit
  Scanner in(text);
  Nanos whole = 0;
  if (!in.number(whole, kMinDigits, text.size())) return std::nullopt;
  if (in.at_end()) {
    for (const Nanos unit : {kSecond, kMillisecond, kMicrosecond, Nanos{1}}) {
      if (std::abs(whole - reference / unit) <= kSecondsPerDay * kSecond / unit) return DateTime{whole * unit, unit};
    }
    return std::nullopt;
  }
  DateTime time{std::min(whole, kLatestSecond) * kSecond};
  in.fraction(time);
  return in.at_end() ? std::optional(time) : std::nullopt;
}

}  // namespace

std::optional<DateTime> parse_date_time(std::string_view text, Nanos reference) {
  reference = std::clamp<Nanos>(reference, 0, kLatestSecond * kSecond);
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  for (const std::string_view layout : kDateLayouts) {
    Scanner in(text);
    CalendarTime time;
    if (scan_date(in, layout, time) && scan_time_of_day(in, time) && scan_zone(in, time) && in.at_end())
      return nearest_instant(time, reference);
  }
  return parse_unix_time(text, reference);
}

}  // namespace tacho
