// Values, for their percentiles. Every command gets its percentiles from here, and so they all agree.
//
// Up to a capacity, the values are kept as they are and percentiles are exact. Beyond it they are counted in buckets,
// 128 to a power of two, and a percentile is the top of its bucket: never too low, and less than 0.8% too high. The
// result does not depend on the order in which values are added or distributions merged. A bucket of real numbers
// also knows its own least and greatest value, so the percentiles of a counter with few distinct values stay exact.
#pragma once

#include <tsl/robin_map.h>

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include "analysis/summary/ranks.hpp"
#include "formats/time.hpp"
#include "platform/compiler.hpp"

namespace tacho {

// Holds any double, and any 64-bit integer exactly.
using Number = long double;

// Buckets are numbered in the order of their values.
template <class Value>
struct Buckets;

template <>
struct Buckets<Nanos> {
  static constexpr int kBits = 7;

  // `value` is not negative.
  static std::int32_t of(Nanos value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const int shift = 63 - kBits - std::countl_zero(bits | 1U << kBits);
    return (shift << kBits) + static_cast<std::int32_t>(bits >> shift);
  }
  static Nanos bottom(std::int32_t bucket);
  static Nanos top(std::int32_t bucket);
};

template <>
struct Buckets<Number> {
  // `value` is not NaN.
  static std::int32_t of(Number value);
};

// For `Nanos` and for `Number`.
template <class Value>
class Distribution {
 public:
  // Equal values, or those of one bucket. Both bounds are included.
  struct Group {
    Value bottom;
    Value top;
    std::uint64_t count;
    std::uint64_t below = 0;  // how many values are in lower groups; only at_rank() sets it, and only for a bucket
  };

  explicit Distribution(std::uint32_t exact_capacity = 256) : exact_capacity_(exact_capacity) {}
  Distribution(const Distribution& other) : Distribution(other.exact_capacity_) { merge(other); }
  Distribution(Distribution&&) noexcept = default;
  Distribution& operator=(Distribution&&) noexcept = default;

  TACHO_ALWAYS_INLINE void add(Value value) {
    const auto at = std::integral<Value> ? static_cast<std::uint32_t>(Buckets<Value>::of(value) - first_bucket_) : 0;
    if (at < dense_.size() && dense_[at] != UINT16_MAX) [[likely]] {
      ++dense_[at];
    } else {
      add_slowly(value);
    }
    ++count_;
    if (value < least_) least_ = value;
    if (value > greatest_) greatest_ = value;
  }

  // Starts to fetch the memory that add() would change.
  void prefetch(Value value) const {
    const auto at = static_cast<std::uint32_t>(Buckets<Value>::of(value) - first_bucket_);
    TACHO_PREFETCH_TO_WRITE(at < dense_.size() ? static_cast<const void*>(&dense_[at]) : exact_.data() + exact_.size());
  }

  void merge(const Distribution& other);

  // A copy without `part`, all of whose values were added to this. The least and the greatest that remain may be known
  // only to their buckets.
  [[nodiscard]] Distribution without(const Distribution& part) const;

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] std::uint32_t exact_capacity() const { return exact_capacity_; }

  // The rest need a value.
  [[nodiscard]] Value least() const { return least_; }
  [[nodiscard]] Value greatest() const { return greatest_; }

  // The group of the value with this rank, from 1 for the least. The least and the greatest are exact.
  [[nodiscard]] Group at_rank(std::uint64_t rank) const;

  // By nearest rank.
  [[nodiscard]] Value percentile(double percent) const { return at_rank(nearest_rank(percent, count_)).top; }

  // In rising order.
  [[nodiscard]] std::vector<Group> groups() const;

 private:
  [[nodiscard]] bool is_exact() const { return dense_.empty() && !sparse_; }
  [[nodiscard]] std::span<const Value> exact_values() const { return count_ == 1 ? std::span(&least_, 1) : exact_; }
  template <class Visit>
  void each_bucket(const Visit& visit) const;
  void add_slowly(Value value);
  void add_to_bucket(Group values);
  void give_up_exactness();

  std::uint64_t count_ = 0;
  Value least_ = std::numeric_limits<Value>::has_infinity ? std::numeric_limits<Value>::infinity()
                                                          : std::numeric_limits<Value>::max();
  Value greatest_ = -least_;

  // The low bits of the counts of neighbouring buckets. They are small so that those of many names fit the cache.
  std::vector<std::uint16_t> dense_;
  std::int32_t first_bucket_ = 0;
  std::uint32_t exact_capacity_;
  std::unique_ptr<tsl::robin_map<std::int32_t, Group>> sparse_;  // the rest of each count
  mutable std::vector<Value> exact_;                             // a single value is only in `least_`
};

struct HistogramBar {
  Nanos from = 0;
  Nanos to = 0;  // not included
  std::uint64_t count = 0;
};

// At most this many bars without gaps, from the shortest duration to the longest, on a logarithmic scale. Each is a
// whole number of buckets, so its count is exact.
std::vector<HistogramBar> histogram_of(const Distribution<Nanos>& durations, std::int32_t most);

}  // namespace tacho
