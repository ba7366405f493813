#include "analysis/gates/statistic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/gates/numbers.hpp"
#include "platform/text.hpp"

namespace tacho {
namespace {

using enum Statistic::Kind;

// The first entry for each kind is the name that outputs show.
constexpr std::array<std::pair<std::string_view, Statistic::Kind>, 12> kNames = {{
    {"min", min},
    {"max", max},
    {"mean", mean},
    {"total", total},
    {"count", Statistic::Kind::count},
    {"last", last},
    {"median", percentile},
    {"p0", min},
    {"p100", max},
    {"avg", mean},
    {"average", mean},
    {"sum", total},
}};

Estimate exactly(Number value) { return {value, value, value}; }

Number interpolated(const MeasuredValues& values, std::uint64_t rank) {
  const MeasuredValues::Group group = values.at_rank(rank);
  if (group.bottom == group.top) return group.top;
  const Number share = (static_cast<Number>(rank - group.below) - 0.5L) / static_cast<Number>(group.count);
  return std::lerp(group.bottom, group.top, share);
}

}  // namespace

Statistic Statistic::at_percent(double percent) {
  Statistic statistic;
  statistic.share_ = static_cast<std::uint64_t>(std::llround(percent * kWhole / 100));
  return statistic;
}

std::optional<Statistic> Statistic::parse(std::string_view text) {
  text = trim(text);
  if (equal_ignoring_case(text, "p999_ns")) return at_percent(99.9);
  if (text.ends_with("_ns")) text.remove_suffix(3);  // as report's JSON has them
  for (const auto& [name, kind] : kNames) {
    if (equal_ignoring_case(text, name)) return Statistic(kind);
  }
  const std::optional<double> percent =
      !text.empty() && lower(text.front()) == 'p' ? parse_real(text.substr(1)) : std::nullopt;
  if (!percent || *percent < 0.0001 || *percent > 99.9999) return std::nullopt;
  return at_percent(*percent);
}

std::string Statistic::name() const {
  if (kind_ == percentile) return fmt::format("p{:g}", percent());
  return std::string(std::ranges::find(kNames, kind_, &std::pair<std::string_view, Kind>::second)->first);
}

Estimate Statistic::of(const MeasuredValues& values) const {
  const std::uint64_t all = values.count();
  const auto size = static_cast<Number>(all);
  if (all == 1 && kind_ != Kind::count) return exactly(values.sum());
  switch (kind_) {
    case min:
      return exactly(values.at_rank(1).top);
    case max:
      return exactly(values.at_rank(all).top);
    case Kind::count:
      return exactly(size);
    case last:
      return exactly(values.last());
    case mean:
    case total: {
      const Number value = kind_ == mean ? values.mean() : values.sum();
      const Number error = kStandardErrors * values.standard_deviation() / std::sqrt(size) * (kind_ == mean ? 1 : size);
      return std::isfinite(error) ? Estimate{value, value - error, value + error} : exactly(value);
    }
    case percentile:
      break;
  }
  // The number of values below the true percentile is binomial, whatever the distribution of the values.
  const std::uint64_t rank = nearest_rank(percent(), all);
  const double share = percent() / 100;
  const auto reach = static_cast<std::uint64_t>(std::ceil(kStandardErrors * std::sqrt(size * share * (1 - share))));
  return {interpolated(values, rank), interpolated(values, rank - std::min(rank, reach)),
          interpolated(values, rank + reach)};
}

std::uint64_t Statistic::values_needed() const {
  constexpr std::uint64_t kFew = 5;
  if (kind_ == Kind::count || kind_ == last) return 1;
  return kind_ == percentile ? kFew * kWhole / 2 / std::min(share_, kWhole - share_) : kFew;
}

}  // namespace tacho
