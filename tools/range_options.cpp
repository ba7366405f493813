#include "tools/range_options.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "analysis/wording/text.hpp"
#include "analysis/wording/units.hpp"
#include "formats/chunk.hpp"
#include "platform/quantity.hpp"
#include "platform/text.hpp"
#include "tools/date_time.hpp"
#include "tools/input.hpp"

namespace tacho {
namespace {

struct TypedTime {
  Nanos time;
  Nanos precision = 0;  // of a date and time: what its last digit is worth
};

// A date and time on the trace's clock, by the recording that was running then or else the one nearest to it.
std::optional<TypedTime> read_date_time(std::string_view text, const Trace& trace, std::size_t group) {
  std::optional<TypedTime> best;
  Nanos least_distance = kNever;
  for (const Recording& recording : trace.recordings_of(group)) {
    const TimeRange kept{kept_from(recording), end_of(recording)};
    const std::optional<DateTime> date =
        parse_date_time(text, wall_time_of(trace, recording, std::midpoint(kept.from, kept.to)));
    if (!date) continue;
    const Nanos time = trace_time_of(trace, recording, date->since_1970);
    const Nanos distance = std::abs(time - std::clamp(time, std::min(kept.from, kept.to), kept.to));
    if (distance >= least_distance) continue;
    least_distance = distance;
    best = TypedTime{time, date->precision};
  }
  return best;
}

TypedTime time_of(std::string_view option, std::string_view typed, const Trace& trace, std::size_t group) {
  const TimeRange span = trace.span(group);
  const std::string_view text = trim(typed);
  const bool from_end = text.starts_with('-');
  if (const std::optional<Nanos> offset = parse_duration(text.substr(from_end ? 1 : 0))) {
    return {from_end ? std::max<Nanos>(span.to - *offset, 0)
                     : span.from + std::min<Nanos>(*offset, kMaxTime - span.from)};
  }
  // A small number is far more likely a time without its unit.
  Nanos ts = 0;
  const bool is_ts =
      parse_number(text, ts) && ts >= std::max(span.from / 2, kSecond) && ts <= static_cast<Nanos>(kMaxTime);
  if (is_ts && ts >= span.from && ts <= span.to) return {ts};
  if (const std::optional<TypedTime> date = read_date_time(text, trace, group)) return *date;
  if (is_ts) return {ts};
  throw std::runtime_error(
      fmt::format("{}: '{}' is not a time such as 250ms or 1.5s, -2s for one before the end, a ts such as {}, or a "
                  "date and time such as {}",
                  option, label(typed), span.from, show_date(trace.recordings().front().start_wall)));
}

// The end of a message about a time that is outside the trace.
std::string describe_extent(const Trace& trace, std::size_t group, const TypedTime& typed) {
  const TimeRange span = trace.span(group);
  if (typed.precision == 0) return "lasts " + show_duration(span.to - span.from);
  const auto date = [&](Nanos time) {
    return show_date(wall_time_of(trace, trace.recordings_of(group).front(), time), DatePrecision::nanoseconds);
  };
  return fmt::format("runs from {} to {}; the time given is {}", date(span.from), date(span.to), date(typed.time));
}

// A time as show_time() writes it stands for a whole microsecond, all of which belongs to the range.
Nanos length_of(std::string_view typed) {
  const std::size_t point = typed.find('.');
  const std::string_view rest = typed.substr(point == std::string_view::npos ? typed.size() : point + 1);
  const bool is_printed =
      rest.find_first_not_of("0123456789") == kTimeDecimals && trim(rest.substr(kTimeDecimals)) == "s";
  return is_printed ? kMicrosecond : 0;
}

}  // namespace

TimeRange RangeOptions::in_group(const Trace& trace, std::size_t group, std::string& problem) const {
  const TimeRange span = trace.span(group);
  const TimeRange all;
  const TypedTime from = from_ ? time_of("--from", *from_, trace, group) : TypedTime{all.from};
  const TypedTime to = to_ ? time_of("--to", *to_, trace, group) : TypedTime{all.to};
  TimeRange range{from.time, to.time + (to_ ? length_of(*to_) : 0)};
  // If both ends are the same time stamp, as from one log line, the range is all the time that has this stamp.
  if (range.to == range.from) range.to += to.precision;
  Nanos kept = span.to;
  for (const Recording& recording : trace.recordings_of(group)) kept = std::min(kept, kept_from(recording));

  if (range.to <= range.from && from_) {
    problem = "--to must be later than --from";
  } else if (range.from > span.to) {
    problem = "--from is past the end of the trace, which " + describe_extent(trace, group, from);
  } else if (range.to <= span.from) {
    problem = "--to is at or before the start of the trace, which " + describe_extent(trace, group, to);
  } else if (range.to <= kept) {
    problem = fmt::format("--to is before the first event, at {}; earlier ones have been overwritten",
                          show_time(kept - span.from));
  }
  return problem.empty() ? range : TimeRange{span.to + 1, span.to + 1};
}

GroupRanges RangeOptions::within(const Trace& trace) const {
  if (!given()) return {};
  std::vector<TimeRange> ranges;
  std::vector<std::string> problems(trace.groups().size());
  for (std::size_t group = 0; group < problems.size(); ++group)
    ranges.push_back(in_group(trace, group, problems[group]));
  if (std::ranges::any_of(problems, &std::string::empty)) return GroupRanges(std::move(ranges));
  throw std::runtime_error((problems.size() > 1 ? "no trace has anything in that range; for the first, " : "") +
                           problems.front());
}

}  // namespace tacho
