#include "collectors/etw/recording/stack_joiner.hpp"

namespace tacho::etw {

StackJoiner::Entry* StackJoiner::entry_at(std::uint64_t number) {
  return number >= oldest_ ? &entries_[number % entries_.size()] : nullptr;
}

void StackJoiner::await(KnownThread& thread, const PendingEvent& what) {
  if (next_ - oldest_ == entries_.size()) give_up(entries_[oldest_++ % entries_.size()]);
  new (&entries_[next_ % entries_.size()]) Entry{what, thread.newest_pending};
  thread.newest_pending = next_++;
}

Bytes StackJoiner::user_frames(Bytes frames, std::size_t frame_size) {
  std::size_t count = 0;
  for (PayloadReader in(frames, frame_size); in.left() >= frame_size && count < frames_.size();) {
    if (const std::uint64_t address = in.pointer(); !is_kernel_address(address, frame_size)) frames_[count++] = address;
  }
  return bytes_of(frames_).first(count * sizeof frames_[0]);
}

void StackJoiner::write(const SampleHeader& sample, Bytes frames, std::size_t frame_size) {
  if (const Bytes user = user_frames(frames, frame_size); !user.empty()) output_.sample(sample, user);
}

bool StackJoiner::take_walk(const EtwEvent& event) {
  PayloadReader in(event);
  const auto ticks = in.fixed<std::int64_t>();
  in.u32();
  const std::uint32_t tid = in.u32();
  if (!in.ok()) return false;
  KnownThread* thread = machine_.own(tid);
  if (thread == nullptr) return true;

  const std::size_t frame_size = event.header.pointer_size();
  const std::size_t depth = in.left() / frame_size;
  const Bytes user = user_frames(in.bytes(in.left()), frame_size);
  if (user.empty()) {
    for (Entry* entry = entry_at(thread->newest_pending); entry != nullptr && entry->ticks >= ticks;
         entry = entry_at(entry->earlier))
      entry->has_kernel_part |= entry->ticks == ticks;
    return true;
  }

  const bool leaves_kernel = user.size() == depth * sizeof frames_[0];
  std::uint64_t* link = &thread->newest_pending;
  while (Entry* entry = entry_at(*link)) {
    if (entry->ticks == ticks || (entry->has_kernel_part && leaves_kernel)) {
      output_.sample(entry->sample, user);
      entry->done = true;
    } else if (entry->ticks < ticks && !entry->has_kernel_part) {
      give_up(*entry);
    }
    if (entry->done) {
      *link = entry->earlier;
    } else {
      link = &entry->earlier;
    }
  }
  return true;
}

void StackJoiner::give_up(Entry& entry) {
  if (std::exchange(entry.done, true) || !entry.fallback_address) return;
  output_.sample(entry.sample, *entry.fallback_address != 0 ? bytes_of(*entry.fallback_address) : Bytes());
}

void StackJoiner::give_up_before(std::int64_t ticks) {
  for (; oldest_ != next_ && (entry_at(oldest_)->done || entry_at(oldest_)->ticks < ticks); ++oldest_)
    give_up(*entry_at(oldest_));
}

}  // namespace tacho::etw
