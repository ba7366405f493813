#include "collectors/etw/recording/switch_queue.hpp"

#include <algorithm>

#include "collectors/common/event_sites.hpp"

namespace tacho::etw {

SwitchQueue::SwitchQueue(EventSink& sink, Nanos from)
    : sink_(sink),
      known_(sink.site(kSwitchesKnownSite)),
      in_(sink.site(kSwitchInSite)),
      out_(sink.site(kSwitchOutSite)),
      start_(sink.site(kThreadStartSite)),
      exit_(sink.site(kThreadExitSite)),
      written_until_(from) {}

void SwitchQueue::add(Kind kind, Nanos time, std::uint32_t tid, std::uint16_t cpu) {
  if (count_ == entries_.size()) write_until(entries_[count_ / 2].time, false);
  entries_[count_++] = {time, tid, cpu, kind};
}

void SwitchQueue::write(const Entry& entry) {
  if (entry.kind == Kind::start || entry.kind == Kind::exit)
    return sink_.add(entry.kind == Kind::start ? start_ : exit_, entry.time, {entry.tid});
  // The wake-ups are recorded, so no wait has to be estimated.
  sink_.add(entry.kind == Kind::in ? in_ : out_, entry.time,
            {entry.tid, entry.cpu, entry.kind == Kind::preempted ? 1U : 0U});
}

void SwitchQueue::write_until(Nanos until, bool complete) {
  std::span<Entry> left = std::span(entries_).first(count_);
  // Of the two halves of one switch, the thread that leaves comes first.
  std::ranges::sort(left, {}, [](const Entry& entry) { return std::pair(entry.time, entry.kind == Kind::in); });
  auto due = static_cast<std::size_t>(std::ranges::upper_bound(left, until, {}, &Entry::time) - left.begin());
  while (due != 0 || written_until_ < until) {
    const std::size_t granted = sink_.open_batch(1 + due);
    const std::span<const Entry> batch = left.first(granted == 0 ? due : granted - 1);
    left = left.subspan(batch.size());
    due -= batch.size();
    const Nanos from = written_until_;
    written_until_ = std::max(from, due == 0 ? until : left.front().time);
    if (granted == 0) {
      if (!batch.empty()) sink_.add_lost(written_until_, batch.size());
      break;
    }
    if (complete && written_until_ > from) sink_.add(known_, from, {static_cast<Word>(written_until_)});
    for (const Entry& entry : batch) write(entry);
    sink_.close_batch(!batch.empty());
  }
  std::memmove(entries_.data(), left.data(), left.size_bytes());
  count_ = left.size();
}

}  // namespace tacho::etw
