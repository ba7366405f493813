// Finds slow frames. A frame lasts from one mark of its series to the next, whichever threads made them, so the marks
// are put in order first.
#pragma once

#include <array>
#include <string_view>
#include <tuple>

#include "platform/sync.hpp"
#include "sdk/triggers/limit_checker.hpp"
#include "sdk/triggers/reorder_buffer.hpp"

namespace tacho {

// Any thread may call this, with signals blocked.
class FrameWatch {
 public:
  explicit FrameWatch(LimitChecker& checker) : checker_(checker) {}

  void marked(std::string_view name, Nanos time, bool starts_frame);
  // The recording was paused or resumed, so the frames that were open at this time have no known end.
  void interrupt(Nanos time);

  // The writer calls this once all events up to the checker's search_time() have been encoded.
  void check();

  // Whether check() should be called soon, because a frame may be slow or the buffer of marks is filling up.
  [[nodiscard]] bool wants_check() const { return runs_.wants_release; }
  [[nodiscard]] bool has_overflowed() const { return runs_.has_overflowed; }

 private:
  struct Series {
    std::array<char, 200> name;  // truncated if it is longer
    std::size_t name_size;
    std::uint32_t checksum;  // of the whole name
    TriggerRules::Index rule;
    Nanos newest_mark;
    std::size_t newest_run;  // its index, unless the buffer has been sorted since
    Nanos checked_until;
    Nanos frame_begin;  // the last mark that has been checked; 0 if no frame is open

    [[nodiscard]] std::string_view short_name() const { return {name.data(), name_size}; }
  };
  using SeriesTable = std::array<Series, 1024>;

  // Marks of one series, each of which came within the limit of the one before.
  struct Run {
    Nanos time;
    Nanos until;
    std::size_t series;        // or kInterruption
    bool starts_frame = true;  // false if its last mark only ends one

    [[nodiscard]] auto key() const { return std::tuple(time, until, series); }
  };
  static constexpr std::size_t kInterruption = ~std::size_t{0};

  std::span<Series> all_series() { return series_ ? std::span(series_->data(), series_count_) : std::span<Series>(); }
  Series* find_series(std::string_view name, TriggerRules::Index rule);
  void check_run(const Run& run);

  LimitChecker& checker_;
  Mutex mutex_;  // taken before the schedule's
  Mapped<SeriesTable> series_;
  std::size_t series_count_ = 0;
  ReorderBuffer<Run> runs_;
};

}  // namespace tacho
