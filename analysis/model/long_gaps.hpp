// The long times between two events of one thread. Any of them may have been a wait, even if the thread was running.
#pragma once

#include <algorithm>
#include <deque>
#include <vector>

#include "formats/read/decoded_chunk.hpp"

namespace tacho {

struct LongGap {
  TimeRange range;
  bool is_idle = false;

  [[nodiscard]] Nanos length() const { return range.to - range.from; }
};

class LongGaps {
 public:
  explicit LongGaps(Nanos start) : last_event_(start) {}

  // `was_idle` is about the time before the event.
  void add_event(Nanos time, bool was_idle) {
    if (time - last_event_ >= kShortest) {
      gaps_.push_back({{last_event_, time}, was_idle});
      if (gaps_.size() > kMostKept) gaps_.pop_front();
    }
    last_event_ = time;
  }

  void add_plain_scopes(const Node* first, const Node* after) {
    for (const Node* node = first; node < after; node += node->size) {
      add_event(node->time, false);
      if (node->duration >= kShortest) add_plain_scopes(node + 1, node + node->size);
      add_event(node->end(), false);
    }
  }

  // The longest few since this time, in any order.
  [[nodiscard]] std::vector<LongGap> since(Nanos time) const {
    const auto is_earlier = [time](const LongGap& gap) { return gap.range.from < time; };
    std::vector<LongGap> gaps(std::find_if(gaps_.rbegin(), gaps_.rend(), is_earlier).base(), gaps_.end());
    if (gaps.size() <= kMostGiven) return gaps;
    std::ranges::stable_sort(gaps, std::greater(), &LongGap::length);
    return {gaps.begin(), gaps.begin() + kMostGiven};
  }

 private:
  static constexpr Nanos kShortest = 100 * kMicrosecond;
  static constexpr std::size_t kMostKept = 1024;
  static constexpr std::size_t kMostGiven = 64;

  Nanos last_event_;
  std::deque<LongGap> gaps_;
};

}  // namespace tacho
