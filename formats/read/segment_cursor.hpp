// A position among the events of a decoded segment. It moves by one event, or by a whole run of plain scopes.
#pragma once

#include <algorithm>
#include <vector>

#include "formats/read/decoded_chunk.hpp"

namespace tacho {

class SegmentCursor {
 public:
  SegmentCursor() = default;

  // No time comes out earlier than `floor`.
  SegmentCursor(const DecodedSegment& segment, Nanos floor)
      : at_(segment.nodes.data()),
        after_(at_ + segment.nodes.size()),
        limit_(after_),
        runs_(segment.runs),
        time_(floor),
        index_(segment.segment->first_index) {
    find_time();
  }

  [[nodiscard]] bool done() const { return at_ == after_ && entered_.empty(); }

  // Of the present event; when done, the time is that of the last.
  [[nodiscard]] Nanos time() const { return time_; }
  [[nodiscard]] std::uint32_t code() const { return at_ == limit_ ? kEndCode : at_->code; }
  [[nodiscard]] const Node& node() const { return *at_; }  // not for an end
  [[nodiscard]] std::uint64_t index() const { return index_; }

  void advance() {
    ++index_;
    if (at_ == limit_) {
      entered_.pop_back();
      limit_ = entered_.empty() ? after_ : entered_.back() + entered_.back()->size;
    } else if (const Node* node = at_++; node->size != 0) {
      entered_.push_back(node);
      limit_ = node + node->size;
    }
    find_time();
  }

  void skip_to_end() {
    at_ = limit_ = after_;
    entered_.clear();
  }

  [[nodiscard]] bool at_plain_scope() const { return at_ != limit_ && at_->size != 0 && at_->time == time_; }

  // Passes the plain scopes from here on that end before `until`, but none of the segment's last `spared` nodes.
  Siblings take_run(Nanos until, std::size_t spared) {
    const Node* const limit = std::min(limit_, after_ - std::min(spared, static_cast<std::size_t>(after_ - at_)));
    Siblings run{at_, at_, 0, time_};
    for (;;) {
      while (!runs_.empty() && runs_.front().first < run.after) runs_ = runs_.subspan(1);
      if (runs_.empty()) break;
      const Siblings& listed = runs_.front();
      run.extend(std::min(limit, listed.first), until);
      if (run.after != listed.first || listed.after > limit || listed.end >= until) break;
      run = {at_, listed.after, run.duration + listed.duration, listed.end};
    }
    run.extend(limit, until);
    index_ += 2 * static_cast<std::uint64_t>(run.after - at_);
    at_ = run.after;
    time_ = run.end;
    find_time();
    return run;
  }

 private:
  void find_time() {
    if (at_ != limit_) {
      time_ = std::max(time_, at_->time);
    } else if (!entered_.empty()) {
      time_ = std::max(time_, entered_.back()->end());
    }
  }

  const Node* at_ = nullptr;
  const Node* after_ = nullptr;
  const Node* limit_ = nullptr;       // the node after the innermost entered scope, or after the segment
  std::vector<const Node*> entered_;  // plain scopes whose begin has been passed as a single event
  std::span<const Siblings> runs_;
  Nanos time_ = 0;
  std::uint64_t index_ = 0;
};

}  // namespace tacho
