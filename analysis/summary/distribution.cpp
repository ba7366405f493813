#include "analysis/summary/distribution.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace tacho {
namespace {

constexpr std::int32_t kGrowthStep = 64;  // buckets

// A double's exponent and the first bits of its fraction make its bucket.
constexpr int kIgnoredFractionBits = 52 - Buckets<Nanos>::kBits;

int shift_of(std::int32_t bucket) { return std::max(bucket >> Buckets<Nanos>::kBits, 1) - 1; }

}  // namespace

Nanos Buckets<Nanos>::bottom(std::int32_t bucket) {
  return Nanos{bucket - (shift_of(bucket) << kBits)} << shift_of(bucket);
}
Nanos Buckets<Nanos>::top(std::int32_t bucket) { return bottom(bucket) + ((Nanos{1} << shift_of(bucket)) - 1); }

std::int32_t Buckets<Number>::of(Number value) {
  const auto bits = std::bit_cast<std::uint64_t>(std::abs(static_cast<double>(value)));
  const auto bucket = bits == 0 ? 0 : static_cast<std::int32_t>(bits >> kIgnoredFractionBits) + 1;
  return value > 0 ? bucket : -bucket;
}

template <class Value>
void Distribution<Value>::add_slowly(Value value) {
  if (is_exact() && count_ < exact_capacity_) {
    if (count_ == 1) exact_.push_back(least_);
    if (count_ >= 1) exact_.push_back(value);
  } else {
    give_up_exactness();
    add_to_bucket({value, value, 1});
  }
}

template <class Value>
void Distribution<Value>::give_up_exactness() {
  if (!is_exact()) return;
  for (const Value value : exact_values()) add_to_bucket({value, value, 1});
  exact_ = std::vector<Value>();
}

template <class Value>
void Distribution<Value>::add_to_bucket(Group values) {
  const std::int32_t bucket = Buckets<Value>::of(values.top);
  // The buckets of real numbers may lie too far apart for an array.
  if constexpr (std::integral<Value>) {
    const std::int32_t step_start = bucket - bucket % kGrowthStep;
    if (dense_.empty()) first_bucket_ = step_start;
    const std::int32_t end = first_bucket_ + static_cast<std::int32_t>(dense_.size());
    if (bucket < first_bucket_ || bucket >= end) {
      const std::int32_t first = std::min(first_bucket_, step_start);
      std::vector<std::uint16_t> wider(static_cast<std::size_t>(std::max(end, step_start + kGrowthStep) - first));
      std::ranges::copy(dense_, wider.begin() + (first_bucket_ - first));
      dense_ = std::move(wider);
      first_bucket_ = first;
    }
    std::uint16_t& low = dense_[static_cast<std::size_t>(bucket - first_bucket_)];
    values.count += low;
    low = static_cast<std::uint16_t>(values.count);
    values.count -= low;
  }
  if (values.count == 0) return;
  if (!sparse_) sparse_ = std::make_unique<tsl::robin_map<std::int32_t, Group>>();
  const auto [entry, is_new] = sparse_->try_emplace(bucket, values);
  if (is_new) return;
  Group& sum = entry.value();
  if (values.bottom < sum.bottom) sum.bottom = values.bottom;
  if (values.top > sum.top) sum.top = values.top;
  sum.count += values.count;
}

// Calls `visit(group)` in rising order, for the buckets that are not empty.
template <class Value>
template <class Visit>
void Distribution<Value>::each_bucket(const Visit& visit) const {
  if constexpr (std::integral<Value>) {
    for (std::int32_t bucket = first_bucket_; std::uint64_t count : dense_) {
      if (sparse_ && sparse_->contains(bucket)) count += sparse_->at(bucket).count;
      if (count > 0) {
        visit(Group{std::max(Buckets<Value>::bottom(bucket), least_), std::min(Buckets<Value>::top(bucket), greatest_),
                    count});
      }
      ++bucket;
    }
  } else {
    std::vector<const Group*> sorted;
    for (const auto& entry : *sparse_) sorted.push_back(&entry.second);
    std::ranges::sort(sorted, {}, &Group::top);
    for (const Group* group : sorted) visit(*group);
  }
}

template <class Value>
Distribution<Value> Distribution<Value>::without(const Distribution& part) const {
  Distribution rest(exact_capacity_);
  const std::vector<Group> removed = part.groups();
  auto next = removed.begin();
  for (Group group : groups()) {
    for (; next != removed.end() && next->bottom <= group.top; ++next)
      group.count -= std::min(group.count, next->count);
    if (is_exact()) {
      for (; group.count > 0; --group.count) rest.add(group.top);
    } else if (group.count > 0) {
      rest.add_to_bucket(group);
      rest.count_ += group.count;
      rest.least_ = std::min(rest.least_, group.bottom);
      rest.greatest_ = group.top;
    }
  }
  return rest;
}

template <class Value>
void Distribution<Value>::merge(const Distribution& other) {
  if (other.is_exact()) {
    for (const Value value : other.exact_values()) add(value);
    return;
  }
  give_up_exactness();
  other.each_bucket([this](const Group& group) { add_to_bucket(group); });
  count_ += other.count_;
  least_ = std::min(least_, other.least_);
  greatest_ = std::max(greatest_, other.greatest_);
}

template <class Value>
std::vector<typename Distribution<Value>::Group> Distribution<Value>::groups() const {
  std::vector<Group> groups;
  if (!is_exact()) {
    each_bucket([&](const Group& group) { groups.push_back(group); });
    return groups;
  }
  std::ranges::sort(exact_);
  for (const Value value : exact_values()) {
    if (groups.empty() || groups.back().top != value) groups.push_back({value, value, 0});
    ++groups.back().count;
  }
  return groups;
}

template <class Value>
typename Distribution<Value>::Group Distribution<Value>::at_rank(std::uint64_t rank) const {
  if (rank <= 1) return {least_, least_, 1};
  if (rank >= count_) return {greatest_, greatest_, 1};
  if (is_exact()) {
    const Value value = nth_least(exact_, rank - 1);
    return {value, value, 1};
  }
  Group found{};
  std::uint64_t below = 0;
  each_bucket([&](const Group& group) {
    if (below < rank && below + group.count >= rank) found = {group.bottom, group.top, group.count, below};
    below += group.count;
  });
  return found;
}

template class Distribution<Nanos>;
template class Distribution<Number>;

std::vector<HistogramBar> histogram_of(const Distribution<Nanos>& durations, std::int32_t most) {
  using Scale = Buckets<Nanos>;
  if (durations.count() == 0) return {};
  const std::int32_t first = Scale::of(durations.least());
  const std::int32_t last = Scale::of(durations.greatest());
  const std::int32_t width = (last - first) / most + 1;
  std::vector<HistogramBar> bars;
  for (std::int32_t bucket = first; bucket <= last; bucket += width)
    bars.push_back({Scale::bottom(bucket), Scale::bottom(std::min(bucket + width, Scale::of(kNever)))});
  for (const auto& group : durations.groups())
    bars[static_cast<std::size_t>((Scale::of(group.top) - first) / width)].count += group.count;
  return bars;
}

}  // namespace tacho
