#include "sdk/triggers/frame_watch.hpp"

#include "formats/bytes.hpp"
#include "formats/crc32.hpp"

namespace tacho {
namespace {

// A program's last frame never ends, so an open frame is a hang only if the program does not exit soon.
constexpr Nanos kTimeToExit = 500 * kMillisecond;

}  // namespace

FrameWatch::Series* FrameWatch::find_series(std::string_view name, TriggerRules::Index rule) {
  const std::uint32_t checksum = crc32(as_bytes(name));
  for (Series& series : all_series()) {
    if (series.checksum == checksum && name.starts_with(series.short_name())) return &series;
  }
  if (!series_) series_ = Mapped<SeriesTable>::make();
  if (!series_ || series_count_ == series_->size()) return nullptr;
  Series& series = (*series_)[series_count_++] = {};
  series.name_size = name.copy(series.name.data(), series.name.size());
  series.checksum = checksum;
  series.rule = rule;
  return &series;
}

void FrameWatch::marked(std::string_view name, Nanos time, bool starts_frame) {
  const TriggerRules::Index rule = checker_.rules().strictest_for(name);
  if (rule == TriggerRules::kNone) return;
  const TimedLock held(mutex_);
  Series* series = held ? find_series(name, rule) : nullptr;
  if (series == nullptr) {
    runs_.has_overflowed = true;
    return;
  }

  const Nanos limit = checker_.rules()[rule].limit;
  if (series->newest_mark != 0 && time - series->newest_mark > limit) runs_.wants_release = true;
  series->newest_mark = std::max(series->newest_mark, time);

  const auto index = static_cast<std::size_t>(series - series_->data());
  const std::span<Run> runs = runs_.entries();
  Run* run = series->newest_run < runs.size() ? &runs[series->newest_run] : nullptr;
  if (run != nullptr && run->series == index && time >= run->until && time - run->until <= limit) {
    run->until = time;
    run->starts_frame = starts_frame;
  } else {
    series->newest_run = runs.size();
    runs_.add({time, time, index, starts_frame}, time);
  }
}

void FrameWatch::interrupt(Nanos time) {
  if (const TimedLock held(mutex_); held) runs_.add({time, time, kInterruption}, time);
}

void FrameWatch::check_run(const Run& run) {
  if (run.series == kInterruption) {
    for (Series& series : all_series()) {
      if (series.frame_begin <= run.time) series.frame_begin = 0;
    }
    return;
  }
  Series& series = (*series_)[run.series];
  if (series.frame_begin >= runs_.complete_from())
    checker_.ended(series.rule, series.short_name(), series.frame_begin, run.time);
  if (run.until < series.checked_until) return;
  series.checked_until = run.until;
  series.frame_begin = run.starts_frame ? run.until : 0;
}

void FrameWatch::check() {
  const TimedLock held(mutex_);
  if (!held) return;
  runs_.release_until(checker_.search_time(), [this](const Run& run) { check_run(run); });
  for (const Series& series : all_series()) {
    if (series.frame_begin >= runs_.complete_from())
      checker_.still_open(series.rule, series.short_name(), series.frame_begin, kTimeToExit);
  }
}

}  // namespace tacho
