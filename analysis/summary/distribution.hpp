// Durations, for their percentiles.
//
// The first few hundred are kept as they are, so a rare name costs little and is exact. After that they are counted in
// buckets, 64 to a power of two, whose middle is within 0.8% of all that they hold. Only the span in use is stored.
#pragma once

#include <bit>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "formats/time.hpp"
#include "platform/compiler.hpp"

namespace tacho {

class Histogram {
 public:
  // `duration` is not negative.
  void add(Nanos duration) {
    const std::uint32_t at = bucket_of(duration) - first_;
    if (at < low_.size() && low_[at] != UINT16_MAX) {
      ++low_[at];
    } else {
      add_slowly(duration);
    }
  }

  // Starts to fetch the memory that add() would change.
  void prefetch(Nanos duration) const {
    const std::uint32_t at = bucket_of(duration) - first_;
    TACHO_PREFETCH_TO_WRITE(at < low_.size() ? static_cast<const void*>(&low_[at]) : exact_.data() + exact_.size());
  }

  void merge(const Histogram& other);

  // The duration with this rank, from 1 for the shortest to the number added.
  [[nodiscard]] Nanos at_rank(std::uint64_t rank) const;

  struct Bar {
    Nanos from = 0;
    Nanos to = 0;  // not included
    std::uint64_t count = 0;
  };

  // At most this many bars without gaps, from the shortest duration to the longest, on a logarithmic scale. Each is a
  // whole number of buckets, so its count is exact.
  [[nodiscard]] std::vector<Bar> bars(std::uint32_t most) const;

 private:
  static constexpr int kBits = 6;

  static std::uint32_t bucket_of(Nanos duration) {
    const auto value = static_cast<std::uint64_t>(duration);
    const auto shift = static_cast<std::uint32_t>(63 - kBits - std::countl_zero(value | 1U << kBits));
    return (shift << kBits) + static_cast<std::uint32_t>(value >> shift);
  }
  static Nanos middle_of(std::uint32_t bucket);

  void add_slowly(Nanos duration);
  void count(std::uint32_t bucket, std::uint64_t amount);
  [[nodiscard]] std::uint64_t count_at(std::uint32_t bucket) const;

  // A count is split so that the part that every add() touches stays in the cache.
  std::vector<std::uint16_t> low_;
  std::uint32_t first_ = 0;  // the bucket of low_[0]
  std::unique_ptr<std::map<std::uint32_t, std::uint64_t>> high_;
  std::vector<Nanos> exact_;  // empty once there are buckets
};

}  // namespace tacho
