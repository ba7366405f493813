#include "formats/read/threads.hpp"

namespace tacho {

LiveThread* Threads::find(std::uint32_t recording_number, std::uint32_t tid) const {
  const auto found = live_.find(key(recording_number, tid));
  return found == live_.end() ? nullptr : found->second.get();
}

LiveThread& Threads::add(const Recording& recording, std::uint32_t recording_number, std::uint32_t tid) {
  LiveThread& thread = *(live_[key(recording_number, tid)] = std::make_unique<LiveThread>());
  thread.recording = &recording;
  thread.recording_number = recording_number;
  thread.tid = tid;
  thread.serial = serials_++;
  thread.slot = slots_.take();
  return thread;
}

void Threads::end(LiveThread& thread) {
  if (thread.stream != nullptr) thread.stream->thread = nullptr;
  ended_.push_back(std::move(live_.extract(key(thread.recording_number, thread.tid)).mapped()));
}

void Threads::forget_ended() {
  for (const auto& thread : ended_) slots_.give_back(thread->slot);
  ended_.clear();
}

}  // namespace tacho
