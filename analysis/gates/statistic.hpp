// A statistic of many values, such as their median, with its confidence interval.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/summary/measured_values.hpp"

namespace tacho {

// A value with its confidence interval.
struct Estimate {
  Number value = 0;
  Number low = 0;
  Number high = 0;
};

// A 99% confidence interval reaches this many standard errors to each side.
constexpr double kStandardErrors = 2.58;

class Statistic {
 public:
  enum class Kind { percentile, min, max, mean, total, count, last };

  static constexpr std::string_view kChoices =
      "p50, p99, p99.9 or any percentile, min, max, mean, total, count or last";

  explicit Statistic(Kind kind = Kind::percentile) : kind_(kind) {}

  static Statistic at_percent(double percent);

  // Letter case and surrounding spaces do not matter.
  static std::optional<Statistic> parse(std::string_view text);

  bool operator==(const Statistic&) const = default;

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] std::string name() const;

  // `values` is not empty. Where a percentile lies in a bucket, it is interpolated, so that a comparison
  // sees changes that are smaller than a bucket.
  [[nodiscard]] Estimate of(const MeasuredValues& values) const;

  // Of a percentile.
  [[nodiscard]] double percent() const { return 100.0 * static_cast<double>(share_) / kWhole; }

  // How many values it takes for the bounds to mean anything.
  [[nodiscard]] std::uint64_t values_needed() const;

 private:
  static constexpr std::uint64_t kWhole = 1'000'000;

  Kind kind_;
  std::uint64_t share_ = kWhole / 2;  // of a percentile; an integer, so that equal ones compare equal
};

}  // namespace tacho
