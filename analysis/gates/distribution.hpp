// Values of any sign and size, for their percentiles.
//
// Each distinct value has a bucket until there are too many. Then neighbours are joined, no more than it takes. A
// bucket knows its least and greatest value, and never spans a limit, so a percentile is always on the right side of
// one.
#pragma once

#include <cstdint>
#include <vector>

namespace tacho {

// Holds any double, and any 64-bit integer exactly.
using Number = long double;

// A value, and bounds on what it stands for.
struct Estimate {
  Number value = 0;
  Number low = 0;
  Number high = 0;
};

class GateDistribution {
 public:
  explicit GateDistribution(std::vector<Number> limits = {}) : limits_(std::move(limits)) {}

  // `value` is not NaN.
  void add(Number value);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  [[nodiscard]] Number total() const { return total_; }

  // The rest need a value.
  [[nodiscard]] Number last() const { return last_; }
  [[nodiscard]] Number mean() const;
  [[nodiscard]] Number deviation() const;
  // From 1 for the least. The bounds are those of its bucket.
  [[nodiscard]] Estimate at_rank(std::uint64_t rank) const;

 private:
  struct Bucket {
    Number least;
    Number greatest;
    std::uint64_t count;
  };

  [[nodiscard]] bool share_bucket(Number lower, Number higher) const;
  void coarsen();

  std::vector<Number> limits_;
  std::vector<Bucket> buckets_;  // in rising order
  int ignored_bits_ = -1;        // of a value as a double; -1 while only equal values share a bucket
  std::uint64_t count_ = 0;
  Number total_ = 0;
  Number first_ = 0;
  Number total_above_first_ = 0;  // keeps the mean of large integers exact after their total no longer is
  Number last_ = 0;
};

}  // namespace tacho
