// When one track was busy. It keeps the recent spans for questions, and only a total of the older ones.
#pragma once

#include <vector>

#include "formats/time.hpp"

namespace tacho {

class BusyTimes {
 public:
  // In any order.
  void add(TimeRange span);

  // Call it after add() and before the questions.
  void settle();
  [[nodiscard]] Nanos busy_in(TimeRange range) const { return busy_until(range.to) - busy_until(range.from); }
  [[nodiscard]] bool has_end_in(TimeRange range) const;
  // Whether a span ended in the range, and the track then had nothing to do until the range's end.
  [[nodiscard]] bool drains_in(TimeRange range) const;
  [[nodiscard]] const std::vector<Nanos>& ends() const { return ends_; }

  // Adds the busy time before `time`, as far as it lies in `counted`, to the total.
  void forget_before(Nanos time, TimeRange counted);
  [[nodiscard]] Nanos total() const { return total_; }
  // Whether a span came for a time that had been forgotten. The total may then be too small.
  [[nodiscard]] bool is_partial() const { return is_partial_; }

 private:
  [[nodiscard]] Nanos busy_until(Nanos time) const;

  std::vector<TimeRange> busy_;  // once settled, in order and apart
  std::vector<Nanos> before_;    // the sum of those before each
  std::vector<Nanos> ends_;      // of the spans
  Nanos forgotten_until_ = 0;
  Nanos total_ = 0;
  bool is_partial_ = false;
};

}  // namespace tacho
