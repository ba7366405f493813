#include "tools/range_options.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <stdexcept>

#include "analysis/wording/units.hpp"
#include "formats/chunk.hpp"
#include "platform/quantity.hpp"
#include "platform/text.hpp"
#include "tools/input.hpp"

namespace tacho {
namespace {

Nanos time_of(std::string_view option, std::string_view typed, TimeRange span) {
  const std::string_view text = trim(typed);
  const bool from_end = text.starts_with('-');
  if (const std::optional<Nanos> offset = parse_duration(text.substr(from_end ? 1 : 0))) {
    return from_end ? std::max<Nanos>(span.to - *offset, 0)
                    : span.from + std::min<Nanos>(*offset, kMaxTime - span.from);
  }
  // A small number is far more likely a time without its unit.
  if (Nanos ts = 0;
      parse_number(text, ts) && ts >= std::max(span.from / 2, kSecond) && ts <= static_cast<Nanos>(kMaxTime))
    return ts;
  throw std::runtime_error(
      fmt::format("{}: '{}' is not a time such as 250ms or 1.5s, -2s for one before the end, or a ts such as {}",
                  option, typed, span.from));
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

TimeRange RangeOptions::within(const Trace& trace) const {
  const TimeRange span = trace.span();
  TimeRange range;
  if (from_) range.from = time_of("--from", *from_, span);
  if (to_) range.to = time_of("--to", *to_, span) + length_of(*to_);
  if (range.to <= range.from && from_) throw std::runtime_error("--to must be later than --from");

  const std::string length = show_duration(span.to - span.from);
  if (range.from > span.to) throw std::runtime_error("--from is past the end of the trace, which lasts " + length);
  if (range.to <= span.from)
    throw std::runtime_error("--to is at or before the start of the trace, which lasts " + length);
  Nanos kept = span.to;
  for (const Recording& recording : trace.recordings()) kept = std::min(kept, kept_from(recording));
  if (range.to <= kept) {
    throw std::runtime_error(fmt::format("--to is before the first event, at {}; earlier ones have been overwritten",
                                         show_time(kept - span.from)));
  }
  return range;
}

}  // namespace tacho
