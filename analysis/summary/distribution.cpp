#include "analysis/summary/distribution.hpp"

#include <algorithm>
#include <utility>

namespace tacho {
namespace {

constexpr std::size_t kMostExact = 256;
constexpr std::uint32_t kGrowthStep = 32;  // buckets

}  // namespace

Nanos Histogram::middle_of(std::uint32_t bucket) {
  const std::uint32_t shift = std::max(bucket >> kBits, 1U) - 1;
  return (Nanos{bucket - (shift << kBits)} << shift) + ((Nanos{1} << shift) >> 1);
}

void Histogram::add_slowly(Nanos duration) {
  if (low_.empty() && exact_.size() < kMostExact) {
    exact_.push_back(duration);
  } else {
    count(bucket_of(duration), 1);
  }
}

void Histogram::count(std::uint32_t bucket, std::uint64_t amount) {
  const std::uint32_t step_start = bucket - bucket % kGrowthStep;
  if (low_.empty()) first_ = step_start;
  if (bucket - first_ >= low_.size()) {
    const std::uint32_t first = std::min(first_, step_start);
    std::vector<std::uint16_t> wider(std::max<std::size_t>(first_ + low_.size(), step_start + kGrowthStep) - first);
    std::copy(low_.begin(), low_.end(), wider.begin() + (first_ - first));
    low_ = std::move(wider);
    first_ = first;
  }
  const std::uint64_t sum = low_[bucket - first_] + amount;
  low_[bucket - first_] = static_cast<std::uint16_t>(sum);
  if (sum > UINT16_MAX) {
    if (!high_) high_ = std::make_unique<std::map<std::uint32_t, std::uint64_t>>();
    (*high_)[bucket] += sum - low_[bucket - first_];
  }
  for (const Nanos duration : std::exchange(exact_, {})) count(bucket_of(duration), 1);
}

std::uint64_t Histogram::count_at(std::uint32_t bucket) const {
  return low_[bucket - first_] + (high_ && high_->contains(bucket) ? high_->at(bucket) : 0);
}

void Histogram::merge(const Histogram& other) {
  for (const Nanos duration : other.exact_) add(duration);
  for (std::uint32_t bucket = other.first_; bucket < other.first_ + other.low_.size(); ++bucket) {
    count(bucket, other.count_at(bucket));
  }
}

std::vector<Histogram::Bar> Histogram::bars(std::uint32_t most) const {
  std::map<std::uint32_t, std::uint64_t> counts;
  for (const Nanos duration : exact_) ++counts[bucket_of(duration)];
  for (std::uint32_t bucket = first_; bucket < first_ + low_.size(); ++bucket) {
    if (count_at(bucket) > 0) counts[bucket] = count_at(bucket);
  }
  if (counts.empty()) return {};

  const auto start_of = [](std::uint32_t bucket) {
    bucket = std::min(bucket, bucket_of(INT64_MAX));
    const std::uint32_t shift = std::max(bucket >> kBits, 1U) - 1;
    return Nanos{bucket - (shift << kBits)} << shift;
  };
  const std::uint32_t first = counts.begin()->first;
  const std::uint32_t last = counts.rbegin()->first;
  const std::uint32_t width = (last - first) / most + 1;
  std::vector<Bar> bars;
  for (std::uint32_t bucket = first; bucket <= last; bucket += width) {
    bars.push_back({start_of(bucket), start_of(bucket + width)});
  }
  for (const auto& [bucket, count] : counts) bars[(bucket - first) / width].count += count;
  return bars;
}

Nanos Histogram::at_rank(std::uint64_t rank) const {
  if (low_.empty()) {
    std::vector<Nanos> durations = exact_;
    const auto ranked = durations.begin() + static_cast<std::ptrdiff_t>(rank - 1);
    std::nth_element(durations.begin(), ranked, durations.end());
    return *ranked;
  }
  std::uint32_t bucket = first_;
  for (std::uint64_t seen = count_at(bucket); seen < rank;) seen += count_at(++bucket);
  return middle_of(bucket);
}

}  // namespace tacho
