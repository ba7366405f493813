#include "analysis/summary/measured_values.hpp"

#include <cmath>

namespace tacho {

MeasuredValues::MeasuredValues(Distribution<Nanos> durations, Number sum, Number repeated) {
  if (durations.count() == 0) return;
  last_time_ = 0;
  if (durations.count() == 1 && repeated == 0) {
    last_ = sum;
  } else {
    several_ = std::make_unique<Several>(Several{std::move(durations), sum, repeated, 0, sum});
  }
}

void MeasuredValues::Several::add(Number value) {
  if (auto* durations = std::get_if<Distribution<Nanos>>(&values)) {
    durations->add(static_cast<Nanos>(std::clamp<Number>(value, 0, kNever)));
  } else {
    auto& numbers = std::get<Distribution<Number>>(values);
    if (numbers.count() == 0 && std::isfinite(value)) first = value;
    numbers.add(value);
  }
  sum += value;
  sum_above_first += value - first;
  for (LimitCounts& counts : limits) {
    counts.equal += value == counts.limit ? 1 : 0;
    if (value >= counts.limit) continue;
    ++counts.below;
    counts.greatest_below = std::max(counts.greatest_below, value);
  }
}

MeasuredValues::Several& MeasuredValues::expand(const Storage& storage) {
  if (several_) return *several_;
  several_ = std::make_unique<Several>(Several{Distribution<Nanos>(storage.exact_capacity)});
  if (!storage.is_duration) several_->values = Distribution<Number>(storage.exact_capacity);
  if (last_time_ != kNoValue) several_->add(last_);
  return *several_;
}

void MeasuredValues::add(const Storage& storage, Nanos time, Number value, Number repeated) {
  if (several_ || last_time_ != kNoValue || repeated != 0) {
    Several& several = expand(storage);
    several.add(value);
    several.repeated += repeated;
  }
  if (time < last_time_) return;
  last_time_ = time;
  last_ = value;
}

const LimitCounts* MeasuredValues::counts_around(Number limit) const {
  if (!several_) return nullptr;
  const auto found = std::ranges::find(several_->limits, limit, &LimitCounts::limit);
  return found != several_->limits.end() ? &*found : nullptr;
}

Distribution<Nanos> MeasuredValues::durations() const {
  if (several_) return std::get<Distribution<Nanos>>(several_->values);
  Distribution<Nanos> single;
  if (count() > 0) single.add(static_cast<Nanos>(last_));
  return single;
}

MeasuredValues MeasuredValues::replacing(const MeasuredValues& removed, const MeasuredValues& added) const {
  Distribution<Nanos> values = durations().without(removed.durations());
  values.merge(added.durations());
  return {std::move(values), sum() - removed.sum() + added.sum(), repeated() - removed.repeated() + added.repeated()};
}

std::uint64_t MeasuredValues::count() const {
  if (!several_) return last_time_ == kNoValue ? 0 : 1;
  return std::visit([](const auto& values) { return values.count(); }, several_->values);
}

Number MeasuredValues::mean() const {
  const auto size = static_cast<Number>(count());
  return !several_ || std::abs(sum()) < 0x1p64L ? sum() / size : several_->first + several_->sum_above_first / size;
}

Number MeasuredValues::standard_deviation() const {
  if (count() < 2) return 0;
  const Number centre = mean();
  Number squares = 0;
  const auto add_squares = [&](const auto& values) {
    for (const auto& group : values.groups()) {
      const Number distance = static_cast<Number>(group.bottom) / 2 + static_cast<Number>(group.top) / 2 - centre;
      squares += distance * distance * static_cast<Number>(group.count);
    }
  };
  std::visit(add_squares, several_->values);
  return std::sqrt(squares / static_cast<Number>(count() - 1));
}

MeasuredValues::Group MeasuredValues::at_rank(std::uint64_t rank) const {
  if (!several_) return {last_, last_, 1};
  const auto find = [rank](const auto& values) {
    const auto group = values.at_rank(rank);
    return Group{static_cast<Number>(group.bottom), static_cast<Number>(group.top), group.count, group.below};
  };
  return std::visit(find, several_->values);
}

}  // namespace tacho
