// Values over time, for a plot, in memory that does not follow their number.
//
// Each value is a point of its own at first. When there are too many, time is cut into equal steps, each with one point
// that keeps the least and the greatest value, so no spike is averaged away.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "formats/time.hpp"

namespace tacho {

class Series {
 public:
  explicit Series(std::size_t most_points = 2000) : most_points_(most_points) {}

  struct Point {
    Nanos time = 0;  // of the greatest value
    double least = 0;
    double greatest = 0;
    double mean = 0;
    std::uint64_t count = 0;
    double weight = 0;
  };

  // In any order, though that of time is fastest. Leaves out NaN and the infinities, which have no place on an axis.
  // `weight` is the value's share in a mean.
  void add(Nanos time, double value, double weight = 1);

  // Widens the steps until there are at most this many points, which is at least 2.
  void thin(std::size_t most);

  // In the order of time.
  [[nodiscard]] const std::vector<Point>& points() const { return points_; }

 private:
  [[nodiscard]] Nanos step_of(const Point& point) const { return point.time >> shift_; }

  std::size_t most_points_;
  std::vector<Point> points_;
  int shift_ = 0;  // a step is 2 to the power of this, in nanoseconds
};

}  // namespace tacho
