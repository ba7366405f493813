// Puts THREAD_TIMES's readings into a thread's stream. A lane's window ends when the next reading is due, so the hot
// path needs no test of its own.
#pragma once

#include <array>
#include <span>

#include "sdk/session/session.hpp"

namespace tacho {

// A `thread_usage` record, or nothing.
class UsageRecord {
 public:
  static constexpr std::size_t kMostWords = 1 + ThreadMeter::kMostFields;

  UsageRecord() = default;
  // Takes a reading if one is due. The caller must then write the record or put it back.
  UsageRecord(ThreadMeter& meter, const Session& session);

  // Cancels the reading, so that the next one includes its totals.
  void put_back(ThreadMeter& meter) const {
    if (size_ != 0) meter.undo();
  }

  // The record has the time of the lane's base, unless set_time() has been called.
  [[nodiscard]] std::span<const Word> words() const { return std::span(words_).first(size_); }
  void set_time(std::uint64_t since_base) { words_[0] = record_head(static_cast<SiteId>(words_[0]), since_base); }

 private:
  std::array<Word, kMostWords> words_{};
  std::size_t size_ = 0;
};

// The time from which the thread's next event must come after a reading.
Nanos next_reading(const ThreadMeter& meter, const Session& session);

}  // namespace tacho
