// The values of one measure in one row, such as the self times of a scope or the values of a counter.
#pragma once

#include <memory>
#include <variant>
#include <vector>

#include "analysis/summary/distribution.hpp"

namespace tacho {

// How the values lie around a budget's limit. With this, a verdict is exact even where a percentile is not.
struct LimitCounts {
  Number limit = 0;
  std::uint64_t below = 0;
  std::uint64_t equal = 0;
  Number greatest_below = std::numeric_limits<Number>::lowest();
};

// A trace may have a million names with one value each, so a single value takes no memory outside this object.
class MeasuredValues {
 public:
  using Group = Distribution<Number>::Group;

  // Says how to keep the values once there are several.
  struct Storage {
    bool is_duration;
    std::uint32_t exact_capacity;
  };

  MeasuredValues() = default;

  // From durations that have been added up already. last() is not known for them.
  MeasuredValues(Distribution<Nanos> durations, Number sum, Number repeated);

  // `value` is not NaN. `repeated` is the part of it that recursive calls have added already. The result does not
  // depend on the order of the calls, except for which of two values with the same `time` is the last.
  void add(const Storage& storage, Nanos time, Number value, Number repeated = 0);

  // Call it before add().
  void count_around(const Storage& storage, Number limit) { expand(storage).limits.push_back({limit}); }
  [[nodiscard]] const LimitCounts* counts_around(Number limit) const;

  // Durations only: a copy in which `added` takes the place of `removed`, which is a part of these values.
  [[nodiscard]] MeasuredValues replacing(const MeasuredValues& removed, const MeasuredValues& added) const;

  [[nodiscard]] std::uint64_t count() const;
  [[nodiscard]] Number sum() const { return several_ ? several_->sum : last_; }
  [[nodiscard]] Number repeated() const { return several_ ? several_->repeated : 0; }

  // The rest need a value.
  [[nodiscard]] Number last() const { return last_; }
  [[nodiscard]] Number mean() const;
  [[nodiscard]] Number standard_deviation() const;

  // As in Distribution.
  [[nodiscard]] Group at_rank(std::uint64_t rank) const;

 private:
  static constexpr Nanos kNoValue = -1;

  struct Several {
    std::variant<Distribution<Nanos>, Distribution<Number>> values;
    Number sum = 0;
    Number repeated = 0;
    Number first = 0;
    Number sum_above_first = 0;  // keeps the mean of large integers exact after their sum no longer is
    std::vector<LimitCounts> limits = {};

    void add(Number value);
  };

  Several& expand(const Storage& storage);
  [[nodiscard]] Distribution<Nanos> durations() const;

  Number last_ = 0;
  Nanos last_time_ = kNoValue;
  std::unique_ptr<Several> several_;
};

}  // namespace tacho
