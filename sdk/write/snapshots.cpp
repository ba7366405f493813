#include "sdk/write/snapshots.hpp"

#include <algorithm>
#include <span>

#include "formats/buffer/history.hpp"
#include "formats/write/trace_file.hpp"
#include "sdk/buffer/thread_names.hpp"
#include "sdk/session/description.hpp"

namespace tacho {
namespace {

constexpr std::string_view kLabel = "snapshot-";

std::uint32_t number_in(const Path& snapshot) {
  const std::string_view stem = stem_of(snapshot);
  std::uint32_t number = 0;
  return parse_number(stem.substr(stem.rfind('-') + 1), number) ? number : 0;
}

}  // namespace

bool save_snapshot(Session& session, const Path& path, std::string_view reason, Message& error) {
  const auto capture = [&](Remainder& remainder, Ending& ending) {
    const SignalsBlocked blocked;
    refresh_thread_names(session.buffer(), session.pool);
    const TimedLock held(session.compressor.commit_lock());
    session.timeline.anchor();
    const bool captured = held && remainder.capture();
    ending.time = monotonic_now();
    return captured;
  };
  return save_live_buffer(session.buffer(), capture, reason, path, error);
}

bool TriggerSnapshots::remove(const Path& trace, const Saved& saved) {
  const Path path = sibling_of(trace, kLabel, saved.number);
  const std::optional<FileStatus> there = file_status(path.c_str(), File::Links::refuse);
  return there && there->same_file(saved.status) && there->modified == saved.status.modified &&
         remove_file(path.c_str());
}

// The last snapshot always stays, since the next one may fail.
void TriggerSnapshots::make_room(const Path& trace, const Settings& settings, std::uint64_t bytes) {
  for (const Saved& saved : std::span(saved_).first(count_)) bytes += saved.status.size;
  std::size_t oldest = 0;
  for (; oldest + 1 < count_ && (count_ - oldest == kMaxFiles || (settings.max_size == 0 && bytes > kMaxBytes));
       ++oldest) {
    if (!settings.trigger_limit && remove(trace, saved_[oldest])) session_.triggers.count_removed_snapshot();
    bytes -= saved_[oldest].status.size;
  }
  std::shift_left(saved_.begin(), saved_.end(), static_cast<std::ptrdiff_t>(oldest));
  count_ -= oldest;
}

void TriggerSnapshots::save() {
  const TriggerSchedule::Snapshot snapshot = session_.triggers.schedule().take();
  if (!output_.is_file()) {
    session_.triggers.count_failed_snapshot();
    error_.assign("a trigger's snapshot needs TACHO_TRACE to be a file");
    return;
  }
  const Path& trace = output_.path();
  const History history(session_.buffer());
  const std::uint64_t held = history.end().head - history.tail();
  Path path = next_numbered(trace, kLabel);
  make_room(trace, session_.settings, held);
  output_.make_room(std::min(held, session_.buffer().layout().max_trace_bytes));
  // Publish first, so that the snapshot includes the counts of skipped triggers and removed snapshots.
  publish_description(session_);

  const bool replaces = std::exchange(has_last_, false) && snapshot.replaces_last;
  if (Message why; !save_snapshot(session_, path, snapshot.reason, why)) {
    session_.triggers.count_failed_snapshot();
    error_ = why;
  } else {
    if (replaces && remove(trace, saved_[count_ - 1])) {
      const Path earlier = sibling_of(trace, kLabel, saved_[--count_].number);
      if (rename_file(path.c_str(), earlier.c_str())) path = earlier;
    }
    saved_[count_++] = {number_in(path), file_status(path.c_str()).value_or(FileStatus{})};
    has_last_ = true;
  }
  output_.make_room(0);
}

}  // namespace tacho
