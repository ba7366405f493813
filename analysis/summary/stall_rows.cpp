#include "analysis/summary/stall_rows.hpp"

#include "analysis/model/thread_clock.hpp"

namespace tacho {
namespace {

// Enough of a stack to get past the C and C++ libraries to the program's own call.
constexpr std::size_t kKeyBytes = 10 * sizeof(std::uint64_t);

// Past this many rows, stalls are no longer told apart by path, so that memory does not follow the trace's length.
constexpr std::size_t kMostRowsWithPaths = 10'000;

}  // namespace

void StallRow::add(const StallRow& other) {
  if (count == 0 || other.longest.duration() > longest.duration()) longest = other.longest;
  count += other.count;
  total = OffCpu::add_capped(total, other.total);
  exact &= other.exact;
}

void StallRows::add(const Stall& stall) {
  StallRow one{1, stall.duration(), stall.exact, stall};
  const auto key = [&] {
    return Key{stall.scope, stall.call, stall.object, one.longest.object_name, stall.addresses.substr(0, kKeyBytes)};
  };
  if (rows_.size() >= kMostRowsWithPaths && !rows_.contains(key())) one.longest.object_name.clear();
  rows_[key()].add(one);
}

}  // namespace tacho
