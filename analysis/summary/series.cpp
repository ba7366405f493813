#include "analysis/summary/series.hpp"

#include <algorithm>
#include <cmath>

namespace tacho {
namespace {

void join(Series::Point& point, const Series::Point& other) {
  if (other.greatest > point.greatest) point.time = other.time;
  point.greatest = std::max(point.greatest, other.greatest);
  point.least = std::min(point.least, other.least);
  point.count += other.count;
  point.weight += other.weight;
  const double share = point.weight > 0 ? other.weight / point.weight : 0.5;
  point.mean = std::lerp(point.mean, other.mean, share);
}

}  // namespace

void Series::add(Nanos time, double value, double weight) {
  if (!std::isfinite(value)) return;
  const Point point{time, value, value, value, 1, std::max(weight, 0.0)};
  const Nanos step = step_of(point);
  if (!points_.empty() && step_of(points_.back()) == step) return join(points_.back(), point);
  const auto at = std::ranges::partition_point(points_, [&](const Point& each) { return step_of(each) < step; });
  if (at != points_.end() && step_of(*at) == step) return join(*at, point);
  points_.insert(at, point);
  thin(most_points_);
}

void Series::thin(std::size_t most) {
  while (points_.size() > most) {
    ++shift_;
    auto last = points_.begin();
    for (auto next = last + 1; next != points_.end(); ++next) {
      if (step_of(*next) == step_of(*last)) {
        join(*last, *next);
      } else {
        *++last = *next;
      }
    }
    points_.erase(last + 1, points_.end());
  }
}

}  // namespace tacho
