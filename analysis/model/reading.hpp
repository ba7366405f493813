// What a `reading` event says of each counter.
#pragma once

#include <cstdint>
#include <string_view>

#include "formats/read/event.hpp"

namespace tacho {

enum class Counted : std::uint8_t {
  exactly,
  by_estimate,  // the counter was on its PMU for a part of the scope, and is scaled up
  off_pmu,      // other counters had the PMU throughout
  not_at_all,
};

constexpr bool has_amount(Counted how) { return how <= Counted::by_estimate; }

// Calls `take(const Argument& count, Counted how)` for each counter.
template <class Take>
void each_count(const Event& reading, const Take& take) {
  std::uint64_t missing = reading.bits(Field::missing_mask);
  std::uint64_t estimated = reading.bits(Field::estimated_mask);
  for (const Argument& count : reading.args) {
    if (count.key.starts_with('#')) continue;
    const bool shared = (estimated & 1) != 0;
    if ((missing & 1) != 0) {
      take(count, shared ? Counted::off_pmu : Counted::not_at_all);
    } else {
      take(count, shared ? Counted::by_estimate : Counted::exactly);
    }
    missing >>= 1;
    estimated >>= 1;
  }
}

}  // namespace tacho
