#include "analysis/summary/counter_stats.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "formats/read/trace.hpp"

namespace tacho {

void CounterStats::add(const Event& event, const Argument& value, bool counted) {
  const Argument* cpu = event.type == EventType::counter ? event.find(Field::cpu) : nullptr;
  const std::pair source(event.recording, cpu != nullptr ? cpu->bits : 0);
  std::optional<Standing>& standing = standing_[source];
  if (standing) weigh(*standing, event.time);
  standing.reset();
  const Nanos first = event.recording->lacks_start() ? event.time : std::min(start_of(*event.recording), event.time);
  const Nanos since =
      is_of_intervals ? std::exchange(last_times_.try_emplace(source, first).first->second, event.time) : event.time;
  if (!counted) return;

  ++count;
  last = {.key = {}, .type = value.type, .bits = value.bits, .bytes = {}};
  const long double number = value.as_number();
  if (std::isnan(number)) return;
  all_integers_ &= storage_of(value.type) == FieldStorage::integer;
  if (!least && all_integers_) origin_ = number;
  if (!least || number < least->as_number()) least = last;
  if (!greatest || number > greatest->as_number()) greatest = last;
  sum += number;
  by_count_.sum += number - origin_;
  ++by_count_.weight;
  is_of_intervals ? weigh({since, number}, event.time) : void(standing = {since, number});
}

void CounterStats::weigh(const Standing& standing, Nanos until) {
  const Nanos weight = additive ? 1 : until - standing.since;
  if (plot) plot->add(standing.since, static_cast<double>(standing.value), static_cast<double>(weight));
  if (weight <= 0) return;
  by_time_.sum += (standing.value - origin_) * static_cast<long double>(weight);
  by_time_.weight += static_cast<long double>(weight);
}

void CounterStats::finish(Nanos until) {
  last_times_.clear();
  for (const auto& [source, standing] : std::exchange(standing_, {})) {
    if (standing) weigh(*standing, std::min(until, watched_until(*source.first)));
  }
}

std::optional<Argument> CounterStats::mean() const {
  constexpr long double kLargestExactDouble = 0x1p53L;
  if (!least || !greatest) return std::nullopt;
  const WeightedSum& weighted = by_time_.weight > 0 ? by_time_ : by_count_;
  const long double mean = origin_ + weighted.sum / weighted.weight;
  if (!all_integers_ || std::abs(mean) < kLargestExactDouble)
    return Argument{{}, FieldType::real, std::bit_cast<std::uint64_t>(static_cast<double>(mean)), {}};
  if (mean <= least->as_number()) return least;
  if (mean >= greatest->as_number()) return greatest;
  const long double whole = std::round(mean);
  if (whole > 0) return Argument{{}, FieldType::unsigned_integer, static_cast<std::uint64_t>(whole), {}};
  return Argument{{}, FieldType::signed_integer, static_cast<std::uint64_t>(static_cast<std::int64_t>(whole)), {}};
}

}  // namespace tacho
