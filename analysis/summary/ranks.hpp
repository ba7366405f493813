// Finds values by their place in rising order.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <ranges>

namespace tacho {

// The rank of a percentile among `count` values, from 1 for the least. It is worked out in integers, so that the 99th
// percentile of 100 values is the 99th and not the 100th.
inline std::uint64_t nearest_rank(double percent, std::uint64_t count) {
  constexpr std::uint64_t kWhole = 1'000'000;
  const auto share = static_cast<std::uint64_t>(std::llround(percent * kWhole / 100));
  return count / kWhole * share + (count % kWhole * share + kWhole - 1) / kWhole;
}

// The value that would be at `index` if they were sorted. It reorders them.
template <std::ranges::random_access_range Values>
std::ranges::range_value_t<Values> nth_least(Values& values, std::size_t index) {
  const auto nth = values.begin() + static_cast<std::ptrdiff_t>(index);
  std::nth_element(values.begin(), nth, values.end());
  return *nth;
}

}  // namespace tacho
