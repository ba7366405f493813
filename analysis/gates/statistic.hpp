// One number for many values, and how far chance may have moved it.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "analysis/gates/distribution.hpp"

namespace tacho {

// Bounds lie this many standard errors away: chance passes each in one case of 200.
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

  // Percentiles go by nearest rank. `values` is not empty.
  [[nodiscard]] Estimate of(const GateDistribution& values) const;

  // How many values it takes for the bounds to mean anything.
  [[nodiscard]] std::uint64_t values_needed() const;

 private:
  static constexpr std::uint64_t kWhole = 1'000'000;

  Kind kind_;
  std::uint64_t share_ = kWhole / 2;  // of a percentile; an integer, so that its rank is exact
};

}  // namespace tacho
