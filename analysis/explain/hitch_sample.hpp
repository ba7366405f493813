// A sample of hitches, from which the count and the excess of any kind of them can be estimated without bias. The
// method is priority sampling: a hitch's chance of being kept follows its excess.
#pragma once

#include <algorithm>
#include <vector>

#include "analysis/explain/hitches.hpp"

namespace tacho {

class HitchSample {
 public:
  explicit HitchSample(std::size_t size) : size_(size) {}

  void add(const RankedOccurrence& hitch) {
    if (priority_of(hitch) <= threshold_) return;
    kept_.insert(std::ranges::upper_bound(kept_, priority_of(hitch), std::greater(), priority_of), hitch);
    if (kept_.size() <= size_) return;
    threshold_ = priority_of(kept_.back());
    kept_.pop_back();
  }

  [[nodiscard]] const std::vector<RankedOccurrence>& kept() const { return kept_; }

  // How many hitches a kept one stands for.
  [[nodiscard]] double weight_of(const RankedOccurrence& hitch) const {
    return std::max(1.0, threshold_ / static_cast<double>(hitch.excess));
  }

 private:
  // The hash takes the place of a random number, so the answer is always the same. It is not that of the begin, by
  // which the hitch may have been sampled already.
  static double priority_of(const RankedOccurrence& hitch) {
    const double uniform = (static_cast<double>(hash_of(~hitch.occurrence->end())) + 1) * 0x1p-64;
    return static_cast<double>(hitch.excess) / uniform;
  }

  std::size_t size_;
  double threshold_ = 0;  // the highest priority of those that were left out
  std::vector<RankedOccurrence> kept_;
};

}  // namespace tacho
