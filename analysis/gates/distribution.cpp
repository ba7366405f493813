#include "analysis/gates/distribution.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace tacho {
namespace {

constexpr std::size_t kMostBuckets = 2048;
constexpr int kFractionBits = 52;

}  // namespace

bool GateDistribution::share_bucket(Number lower, Number higher) const {
  const auto bits = [](Number value) { return std::bit_cast<std::uint64_t>(static_cast<double>(value)); };
  return ignored_bits_ >= 0 && (bits(lower) ^ bits(higher)) >> ignored_bits_ == 0 &&
         std::ranges::none_of(limits_, [&](Number limit) { return lower <= limit && limit <= higher; });
}

void GateDistribution::add(Number value) {
  if (count_++ == 0 && std::isfinite(value)) first_ = value;
  total_ += last_ = value;
  total_above_first_ += value - first_;
  auto bucket = std::ranges::lower_bound(buckets_, value, {}, &Bucket::greatest);
  if (bucket != buckets_.end() && (bucket->least <= value || share_bucket(value, bucket->greatest))) {
    bucket->least = std::min(bucket->least, value);
  } else if (bucket != buckets_.begin() && share_bucket(bucket[-1].least, value)) {
    (--bucket)->greatest = value;
  } else {
    bucket = buckets_.insert(bucket, {value, value, 0});
  }
  ++bucket->count;
  while (buckets_.size() > kMostBuckets && ignored_bits_ < kFractionBits) coarsen();
}

void GateDistribution::coarsen() {
  ++ignored_bits_;
  auto kept = buckets_.begin();
  for (auto next = kept + 1; next != buckets_.end(); ++next) {
    if (share_bucket(kept->least, next->greatest)) {
      *kept = {kept->least, next->greatest, kept->count + next->count};
    } else {
      *++kept = *next;
    }
  }
  buckets_.erase(kept + 1, buckets_.end());
}

Number GateDistribution::mean() const {
  const auto count = static_cast<Number>(count_);
  return std::abs(total_) < 0x1p64L ? total_ / count : first_ + total_above_first_ / count;
}

Number GateDistribution::deviation() const {
  const Number centre = mean();
  Number squares = 0;
  for (const Bucket& bucket : buckets_) {
    const Number distance = bucket.least / 2 + bucket.greatest / 2 - centre;
    squares += distance * distance * static_cast<Number>(bucket.count);
  }
  return count_ > 1 ? std::sqrt(squares / static_cast<Number>(count_ - 1)) : 0;
}

Estimate GateDistribution::at_rank(std::uint64_t rank) const {
  rank = std::clamp<std::uint64_t>(rank, 1, count_);
  auto bucket = buckets_.begin();
  for (; rank > bucket->count; ++bucket) rank -= bucket->count;
  if (rank == 1) return {bucket->least, bucket->least, bucket->least};
  if (rank == bucket->count || bucket->least == bucket->greatest)
    return {bucket->greatest, bucket->greatest, bucket->greatest};
  const Number share = static_cast<Number>(rank - 1) / static_cast<Number>(bucket->count - 1);
  return {std::lerp(bucket->least, bucket->greatest, share), bucket->least, bucket->greatest};
}

}  // namespace tacho
